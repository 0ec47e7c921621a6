/** Why the pipeline chose to leave a row out. */
export const FILTER_REASONS = {
  blank_text: 'The transcript is empty or only white space',
  duration: 'The clip is shorter or longer than asked for',
  field: 'A metadata field does not meet its condition',
  custom: 'A stage of your own left it out',
} as const;

/** Why a row could not be processed. */
export const REJECT_REASONS = {
  missing_audio: 'The row has no audio',
  missing_text: 'The row has no transcript',
  bad_metadata: 'The metadata cannot be read, or a value does not fit its column',
  ambiguous: 'The sample has several audio files and nothing says which to use',
  empty_audio: 'The audio has no samples',
  silent_audio: 'Every sample is zero',
  truncated_audio: 'The audio ends before its header or container says it should',
  undecodable_audio: 'The bytes are damaged, or not in a supported audio format',
  missing_channel: 'The audio lacks the chosen channel',
  too_short: 'The audio is shorter than the model can take',
  too_large: 'The row is past one of the stated limits',
  model_failed: 'Your own model cannot encode the clip',
  timeout: 'The decoder did not finish in time',
  crashed: 'The decoder brought its worker down',
} as const;

export type FilterReason = keyof typeof FILTER_REASONS;
export type RejectReason = keyof typeof REJECT_REASONS;
export type Reason = FilterReason | RejectReason;

/** The verdict on a row that goes no further. */
export interface Drop {
  reason: Reason;
  /** What exactly was wrong, for the person who reads the rejects. */
  detail: string;
}

export function outcomeOf(reason: Reason): 'filtered' | 'rejected' {
  return Object.hasOwn(FILTER_REASONS, reason) ? 'filtered' : 'rejected';
}

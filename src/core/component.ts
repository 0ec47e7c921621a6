import type { z } from 'zod';

/** Options as a user gives them, where their schema's own type is not at hand. */
export type Given<Options> = Options extends unknown[] ? Options : { [Key in keyof Options]?: Given<Options[Key]> };

/** What every source, stage and sink declares. Validation and the reference page come from it. */
export interface Component<Options, Input = unknown> {
  /** Its key in a pipeline file. */
  name: string;
  description: string;
  /** A strict object schema in which every option has a description. */
  options: z.ZodType<Options, Input>;
}

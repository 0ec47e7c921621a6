import type { z } from 'zod';

/** What every source, stage and sink declares. Validation and the reference page come from it. */
export interface Component<Options> {
  /** Its key in a pipeline file. */
  name: string;
  description: string;
  /** A strict object schema in which every option has a description. */
  options: z.ZodType<Options>;
}

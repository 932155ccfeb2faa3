import { z } from "zod";
import { connectorFields } from "./values.ts";

export const linearSchema = z.strictObject({ ...connectorFields });
export type LinearConfig = z.infer<typeof linearSchema>;

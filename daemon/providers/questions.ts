import { z } from "zod";

/** The input that the CLIs' question tools have in common. */
const inputSchema = z.object({
  questions: z
    .array(
      z.object({
        question: z.string().min(1),
        options: z.array(z.object({ label: z.string(), description: z.string().catch("") })).catch([]),
      }),
    )
    .min(1),
});

/** The Markdown for a use of the provider's own question tool. Nothing for any other tool. */
export function questionOf(tool: string, input: unknown): string | undefined {
  if (!/^(ask[ _]?user|request_user_input)/i.test(tool)) return undefined;
  return inputSchema
    .safeParse(input)
    .data?.questions.map(({ question, options }) => {
      const choices = options.map(({ label, description }) => `- ${label}${description && `: ${description}`}`);
      return `${question}\n\n${choices.join("\n")}`.trim();
    })
    .join("\n\n");
}

import { paint } from "./output.ts";

const FRAMES = "◒◐◓◑";
const FRAME_MS = 120;

/** On a terminal, shows what is being waited for, and for how long, until `work` ends. Nothing may print meanwhile. */
export async function withProgress<Result>(label: string, work: Promise<Result>): Promise<Result> {
  const { stderr } = process;
  if (!stderr.isTTY) return work;
  const startedAt = Date.now();
  let frame = 0;
  const timer = setInterval(() => {
    const line = `${FRAMES[frame++ % FRAMES.length]} ${label}… ${Math.floor((Date.now() - startedAt) / 1000)}s`;
    stderr.write(`\r${paint("dim", line.slice(0, (stderr.columns || 80) - 1), stderr)}`);
  }, FRAME_MS);
  try {
    return await work;
  } finally {
    clearInterval(timer);
    if (frame > 0) stderr.write("\r\x1b[K");
  }
}

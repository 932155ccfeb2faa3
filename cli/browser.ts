import open from "open";

/** A machine without a browser still has the printed link. */
export async function openBrowser(url: string): Promise<void> {
  await open(url).then(
    (opener) => opener.on("error", () => {}),
    () => {},
  );
}

import { expect, test } from "vitest";
import { describeSkill, nameSkill } from "../../skills/skill-file.ts";
import { REVIEW } from "./fixtures.ts";

test.each([
  ["nothing wrong", REVIEW, REVIEW],
  ["no frontmatter", "# Review it\nBody", "---\nname: my-folder\ndescription: Review it\n---\n# Review it\nBody"],
  ["empty frontmatter", "---\n---\nBody", "---\nname: my-folder\ndescription: Body\n---\nBody"],
  [
    "an invalid name",
    "---\n# kept\nname: Café Review!\ndescription: D\nmetadata:\n  version: 1.10\n---\nBody",
    "---\n# kept\nname: cafe-review\ndescription: D\nmetadata:\n  version: 1.10\n---\nBody",
  ],
  [
    "no-break spaces and colour codes",
    "---\nname:\u00A0a\n\x1b[32mdescription: Use it\x1b[0m\n---\nBody",
    "---\nname: a\ndescription: Use it\n---\nBody",
  ],
  [
    "a colon in its description",
    "\n--- \nname: a\ndescription: Use when: asked\n--- \nBody",
    '---\nname: a\ndescription: "Use when: asked"\n---\nBody',
  ],
])("SKILL.md with %s is installed with valid frontmatter", (_what, written, installed) => {
  const files = [{ path: "SKILL.md", content: Buffer.from(written), executable: false }];
  expect(nameSkill(files, describeSkill(files, "My Folder").name)[0].content.toString()).toBe(installed);
});

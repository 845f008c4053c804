import { exploredCube } from "../api/cubes";
import type { Grain, Subject } from "../api/types";
import { go, GRAINS, view } from "../state/view";
import { words } from "../text/words";
import { Filters } from "./Filters";
import { RangePicker } from "./RangePicker";
import { Select } from "./Select";

export function Toolbar({ subject }: { subject: Subject }) {
  const cubes = view.value.isExplorer ? [exploredCube(subject, view.value.cube)] : subject.cubes;
  const hasHours = cubes.some((cube) => cube?.coverage && cube.has_hours);
  const grains = GRAINS.filter((grain) => grain !== "all")
    .filter((grain) => hasHours || grain !== "hour")
    .map((grain) => [grain, words().units[grain]] as const);
  const chosen = view.value.grain === "hour" && !hasHours ? "day" : view.value.grain;
  const wholeRange = view.value.isExplorer ? [["all", words().noTime] as const] : [];
  return (
    <div class="toolbar">
      <RangePicker subject={subject} />
      <Select<Grain | "">
        label={words().grain}
        value={chosen ?? ""}
        options={[["", words().automatic], ...grains, ...wholeRange]}
        onChange={(grain) => go({ grain: grain || undefined })}
      />
      <Filters subject={subject} />
    </div>
  );
}

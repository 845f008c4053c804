import { canAnswer, exploredCube } from "../api/cubes";
import type { Cube, Schemas, Subject } from "../api/types";
import { Select } from "../controls/Select";
import { Notice } from "../shell/Notice";
import { grainFor } from "../state/range";
import { go, toggled, view } from "../state/view";
import { titleOf, words } from "../text/words";
import { Panel } from "./Panel";
import { scopeOf } from "./scope";

function chartFor(cube: Cube, measures: string[], hasTime: boolean): Schemas["Chart"] {
  const formats = new Set(cube.measures.filter(({ name }) => measures.includes(name)).map(({ format }) => format));
  return !hasTime ? "bars" : formats.size > 1 ? "two_axes" : "line";
}

export function Explorer({ subject }: { subject: Subject }) {
  const cubes = subject.cubes;
  const cube = exploredCube(subject, view.value.cube);
  if (!cube) return <Notice title={words().empty} />;
  const { by, grain: chosenGrain } = view.value;
  const measures =
    view.value.measures.length > 0
      ? view.value.measures
      : [...cube.headline, ...cube.measures.map(({ name }) => name)].slice(0, 1);
  const hasTime = chosenGrain ? chosenGrain !== "all" : by.length === 0;
  const grain = hasTime ? grainFor(subject, cube) : "all";
  const { asked, notes } = scopeOf(subject, cube, { by, measures });
  return (
    <div class="explorer">
      <div class="card stack">
        {cubes.length > 1 && (
          <label class="field">
            {words().cube}
            <Select
              label={words().cube}
              value={cube.name}
              options={cubes.map((known) => [known.name, titleOf(known)])}
              onChange={(name) => go({ cube: name, measures: [], by: [] })}
            />
          </label>
        )}
        <Choices
          legend={words().measures}
          options={cube.measures}
          chosen={measures}
          allows={(measures) => canAnswer(cube, { by, measures })}
          onChange={(measures) => go({ measures })}
        />
        <Choices
          legend={words().groupBy}
          options={cube.dimensions}
          chosen={by}
          allows={(by) => canAnswer(cube, { by, measures })}
          onChange={(by) => go({ by })}
        />
      </div>
      <Panel
        name={cube.name}
        title={words().result}
        {...{ subject, notes }}
        question={{ route: { cube: cube.name }, ...asked, shape: { measures, by, grain } }}
        layout={{ chart: chartFor(cube, measures, hasTime), cube, by, measures }}
        isUnbounded={!hasTime}
        hasTableBelow
      />
    </div>
  );
}

interface Props {
  legend: string;
  options: { name: string; title: Schemas["Title"] }[];
  chosen: string[];
  allows: (chosen: string[]) => boolean;
  onChange: (chosen: string[]) => void;
}

function Choices({ legend, options, chosen, allows, onChange }: Props) {
  return (
    <fieldset class="choices">
      <legend>{legend}</legend>
      {options.map((option) => (
        <button
          key={option.name}
          aria-pressed={chosen.includes(option.name)}
          disabled={!chosen.includes(option.name) && !allows([...chosen, option.name])}
          onClick={() => onChange(toggled(chosen, option.name))}
        >
          {titleOf(option)}
        </button>
      ))}
    </fieldset>
  );
}

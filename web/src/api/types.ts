import type { components, operations } from "../../generated/api";

export type Schemas = components["schemas"];
export type Meta = Schemas["Meta"];
export type Subject = Schemas["SubjectMeta"];
export type Cube = Schemas["CubeMeta"];
export type Report = Schemas["ReportMeta"];
export type Grain = Schemas["Grain"];
export type Format = Schemas["MeasureFormat"];
export type FilterOp = Schemas["FilterOp"];
export type Filter = Required<Schemas["Filter"]>;

export type Cell = string | number | boolean | null;
export type Row = Record<string, Cell>;

/** What every report and query answers. Behaviour analyses have no totals. */
export interface Answer<R = Row> {
  data: R[];
  totals?: Row;
  meta: Schemas["AnswerMeta"];
}

type QueryParameters = operations["getQuery"]["parameters"]["query"];
export type Range = Pick<QueryParameters, "period" | "from" | "to" | "last">;
export type Shape = Pick<QueryParameters, "measures" | "by" | "grain" | "order" | "limit" | "compare" | "format"> & {
  level?: string;
  stations?: number;
};

export interface Question {
  route: { subject: string; report: string } | { cube: string };
  range: Range;
  filters: Filter[];
  /** Filters on the row by which an entity or a session enters an analysis. */
  start?: Filter[];
  shape: Shape;
}

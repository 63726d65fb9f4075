/** What the JavaScript layer and src/javascript agree on. */

export type ElementType = 'i8' | 'i16' | 'i32' | 'u8' | 'u16' | 'u32' | 'f32' | 'f64';

/** What the compiler knows of an argument or a constant. */
export type Kind =
  /** With a `value` it is frozen into the code. JSON has no NaN, so text such as 'NaN' serves too. */
  | { kind: 'whole' | 'fraction'; value?: number | string }
  | { kind: 'boolean'; value?: boolean }
  | {
      kind: 'array';
      type: ElementType;
      /** Every axis, that of a vector's components included. */
      rank: number;
      /** The size of the last axis, if it holds the components of vectors. */
      width?: number;
      /** An `Input`: a subscript past the end of a row reaches into the next. */
      flat?: boolean;
      /** ImageData, as u8[height][width][4]: read as 0 to 1, with row 0 at the bottom. */
      pixels?: boolean;
      /** The frozen elements of a short constant, so that they can serve as sizes. */
      items?: Kind[];
    }
  /** A vector of separate numbers, such as a frozen `Array(3)` constant. */
  | { kind: 'list'; items: Kind[] }
  | { kind: 'object'; fields: Field[] }
  /** Takes no slot, and is an error only if the kernel uses it. `what` reads like 'a string'. */
  | { kind: 'unusable'; what: string };

export type Field = Kind & { name: string };

export interface Variant {
  arguments: Kind[];
  constants?: Field[];
  /** Anything but 'double' means single. */
  precision?: string | null;
  math?: 'standard' | 'strict' | 'fast';
  boundary?: 'error' | 'zero' | 'clamp' | 'wrap' | 'mirror';
  /** 0 means unset. */
  loopMaxIterations?: number;
  /** Of the result and the maps. The default is 'f32', or 'f64' under double precision. */
  outputType?: ElementType | 'u8clamped';
  /** The result is the colour: four components, 0 to 1, or 0 to 255 if `outputType` is 'u8'. */
  graphical?: boolean;
}

export type Source = string | Function;

export interface Definition {
  source: Source;
  /** The default is the name in the source, and then the function object's. */
  name?: string;
  argumentTypes?: string[] | Record<string, string> | null;
  returnType?: string | null;
}

export interface Program {
  kernel: Source;
  returnType?: string | null;
  /** Of two with one name, the later wins. */
  functions?: Definition[];
  /** Called by the function's own name, or else by `key`. */
  maps?: { key: string | number; source: Source }[];
  /** GLSL or JavaScript, told apart by the text. They win over `functions`. */
  nativeFunctions?: Definition[];
  injectedNative?: string | null;
}

export interface ParsedFunction {
  /** Empty if the source has none. */
  name: string;
  /** A destructured parameter is called `argument0`, `argument1` and so on. */
  parameters: string[];
  /** How many parameters come before the first with a default. */
  required: number;
  /** The text that `ast` points into: always an expression. */
  source: string;
  ast: import('acorn').Function;
}

type TypeName = string | null | undefined;

/** The settings of a kernel that its export keeps. */
export interface ExportSettings {
  output: number[];
  constants?: Record<string, unknown> | null;
  declaredConstantTypes?: Record<string, TypeName> | null;
  declaredArgumentTypes?: TypeName[] | null;
  precision?: string | null;
  outputType?: any;
  boundary?: Variant['boundary'];
  graphical?: boolean;
  pipeline?: boolean;
  hasTextures?: boolean;
  loopMaxIterations?: number;
  randomSeed: number | null;
  setRandomSeed(seed: number | null): unknown;
}

/** The same, as the exported text holds them. */
export interface Exported extends Pick<
  ExportSettings,
  'output' | 'boundary' | 'graphical' | 'precision'
> {
  seed: { stream: number; calls: number } | null;
  constantTypes: ExportSettings['declaredConstantTypes'];
  argumentTypes: ExportSettings['declaredArgumentTypes'];
  returnType: TypeName;
  maps: (string | number)[];
  /** The name of a typed array. */
  result: string;
  /** Results also have `toArray()`, as a pipeline's textures do. */
  textures?: boolean;
}

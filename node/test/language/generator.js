'use strict';
// Seeded random kernels whose answers are exact, so they must equal plain JavaScript's.
//
// Whole numbers are unconstrained. Fractions are multiples of 1/8 below 64, unless the kernel is
// for double precision. Every loop ends, and every subscript is in range.

const INPUT_LENGTH = 11;

function randomSource(seed) {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  };
}

class Generator {
  names = 0;
  /** What the code being written can see. */
  scope = {
    wholes: [],
    counters: [],
    fractions: [],
    arrays: [],
    objects: [],
    tables: [],
    functions: [],
    jumps: [],
  };

  constructor(seed) {
    this.random = randomSource(seed);
    this.isDouble = seed % 3 === 0;
    this.length = this.pick([2, 3, 4, 6, 40, 70]);
  }

  int(low, high) {
    return low + Math.floor(this.random() * (high - low + 1));
  }

  pick(choices) {
    return choices[this.int(0, choices.length - 1)];
  }

  /** Calls one of the choices that are functions. */
  any(...choices) {
    return this.pick(choices.filter((choice) => typeof choice === 'function'))();
  }

  add(kind, prefix) {
    const name = prefix + this.names++;
    this.scope = { ...this.scope, [kind]: [...this.scope[kind], name] };
    return name;
  }

  within(changes, write) {
    const outer = this.scope;
    this.scope = { ...outer, ...changes };
    const text = write();
    this.scope = outer;
    return text;
  }

  index(length, depth) {
    return this.any(
      () => this.int(0, length - 1),
      () => `(${this.whole(depth)} >>> 0) % ${length}`,
    );
  }

  place(depth) {
    const { wholes, arrays, objects, tables } = this.scope;
    return this.any(
      () => this.pick(wholes),
      () => this.pick(wholes),
      arrays.length && (() => `${this.pick(arrays)}[${this.index(this.length, depth)}]`),
      tables.length && (() => `${this.row()}[${this.index(this.length, depth)}]`),
      objects.length && (() => `${this.pick(objects)}.${this.pick(['p', 'q'])}`),
    );
  }

  whole(depth) {
    const { wholes, counters, functions, arrays } = this.scope;
    if (depth <= 0) {
      return this.any(
        () => `(${this.int(-9, 9)})`,
        () =>
          this.pick([
            'this.thread.x',
            'this.thread.y',
            'this.output.x',
            'n',
            '65537',
            '2147483647',
          ]),
        () => this.pick(wholes),
        () => this.pick([...wholes, ...counters, ...counters]),
      );
    }
    const next = () => this.whole(depth - this.int(1, 2));
    const rounding = () => this.pick(['floor', 'ceil', 'round', 'trunc']);
    return this.any(
      () => `(${next()} ${this.pick(['+', '-', '*', '+'])} ${next()})`,
      () => `(${next()} ${this.pick(['+', '-', '%'])} ${next()})`,
      () => `(${next()} ${this.pick(['&', '|', '^', '<<', '>>', '>>>'])} ${next()})`,
      () => `(${next()} ${this.pick(['&&', '||'])} ${next()})`,
      () => `(${this.pick(['-', '~'])}${next()})`,
      () => `Math.${rounding()}(${next()} / (${next()} || 3))`,
      () => `Math.${rounding()}(${this.fraction(depth - 1)})`,
      () => `Math.${this.pick(['min', 'max', 'imul'])}(${next()}, ${next()})`,
      () => `Math.${this.pick(['abs', 'sign', 'clz32'])}(${next()})`,
      () => `(${this.test(depth - 1)} ? ${next()} : ${next()})`,
      () => `ints[${this.index(INPUT_LENGTH, depth - 1)}]`,
      () => this.place(depth - 1),
      () => `(${this.place(depth - 1)}${this.pick(['++', '--', ` = ${next()}`])})`,
      functions.length &&
        arrays.length &&
        (() => `${this.pick(functions)}(${next()}, ${this.pick(arrays)})`),
    );
  }

  fraction(depth) {
    if (depth <= 0) {
      return this.any(
        () => `(${this.int(-20, 20) / (this.isDouble ? 7 : 8)})`,
        () => this.pick(this.scope.fractions),
        () => `floats[${this.index(INPUT_LENGTH, 0)}]`,
      );
    }
    const next = () => this.fraction(depth - 1);
    return this.any(
      () => `((${next()} ${this.pick(['+', '-'])} ${next()}) % 64)`,
      () => `((${next()} * (${this.whole(depth - 1)} % 8)) % 64)`,
      () => `Math.${this.pick(['min', 'max'])}(${next()}, ${next()})`,
      () => `(${this.test(depth - 1)} ? ${next()} : ${this.whole(depth - 1)} % 64)`,
      this.isDouble && (() => `(${next()} * ${next()} / (${next()} || 0.3))`),
      this.isDouble && (() => `Math.sqrt(${next()})`),
    );
  }

  test(depth) {
    const comparison = () => this.pick(['<', '<=', '>', '>=', '===', '!==']);
    return this.any(
      () => `(${this.whole(depth)} ${comparison()} ${this.whole(depth - 1)})`,
      () => `(${this.fraction(depth)} ${comparison()} ${this.fraction(0)})`,
      () => `((${this.whole(depth)} + this.thread.x) & 1)`,
      depth > 0 &&
        (() => `(${this.test(depth - 1)} ${this.pick(['&&', '||'])} !${this.test(depth - 1)})`),
    );
  }

  row() {
    return `${this.pick(this.scope.tables)}[${this.index(3, 0)}]`;
  }

  array() {
    const { arrays, tables } = this.scope;
    return this.any(
      this.length <= 6 && (() => `[${Array.from({ length: this.length }, () => this.whole(0))}]`),
      () => `new Array(${this.length}).fill(${this.whole(1)})`,
      arrays.length && (() => this.pick(arrays)),
      tables.length && (() => this.row()),
      tables.length && (() => this.row()),
      arrays.length && (() => `${this.test(0)} ? ${this.pick(arrays)} : ${this.pick(arrays)}`),
    );
  }

  object() {
    return this.any(
      () => `{ p: ${this.whole(1)}, q: ${this.whole(0)} }`,
      this.scope.objects.length && (() => this.pick(this.scope.objects)),
    );
  }

  declare(kind, prefix, value) {
    return `let ${this.add(kind, prefix)} = ${value};`;
  }

  block(depth, count = this.int(1, 4)) {
    return this.within(
      {},
      () => `{\n${Array.from({ length: count }, () => this.statement(depth)).join('\n')}\n}`,
    );
  }

  loop(depth) {
    const label = `loop${this.names++}`;
    const bound = this.any(
      () => this.int(0, 6),
      () => `${this.pick(['this.thread.x', 'n'])} % 5`,
    );
    const jumps = [...this.scope.jumps, 'break', 'continue', `break ${label}`, `continue ${label}`];
    const escape = this.pick(['break', `return ${this.whole(0)}`]);
    const array = this.pick(this.scope.arrays);
    return this.within({ jumps }, () => {
      const i = this.add('counters', 'i');
      const body = this.block(depth - 1);
      return this.any(
        () => `${label}: for (let ${i} = 0; ${i} < ${bound}; ${i}++) ${body}`,
        () => `${label}: for (var ${i} = ${bound}; ${i} >= 0; ${i} -= 2) ${body}`,
        () => `let ${i} = ${bound}; ${label}: while (${i}-- > 0 && ${this.test(0)}) ${body}`,
        () => `let ${i} = 0; ${label}: do ${body} while (++${i} < ${bound});`,
        () => `let ${i} = 0; ${label}: for (;;) { if (${i}++ > ${bound}) ${escape}; ${body} }`,
        array && this.length <= 6 && (() => `${label}: for (const ${i} of ${array}) ${body}`),
      );
    });
  }

  switch(depth) {
    const heads = ['case 0', 'case 1', 'case 2', 'case n % 4', 'default'].filter(
      () => this.random() < 0.8,
    );
    heads.push(...heads.splice(0, this.int(0, 3)));
    const arm = (head) =>
      `${head}: ${this.random() < 0.8 ? this.block(depth - 1, 1) : ''} ${this.pick(['break;', 'break;', ''])}`;
    const arms = this.within({ jumps: [...this.scope.jumps, 'break'] }, () => heads.map(arm));
    return `switch (${this.whole(1)} & 3) {\n${arms.join('\n')}\n}`;
  }

  function(depth) {
    const text = this.within({ jumps: [] }, () => {
      const parameters = `${this.add('wholes', 'w')}, ${this.add('arrays', 'v')}`;
      return `(${parameters}) => {\n${this.block(depth - 1)}\nreturn ${this.whole(1)};\n}`;
    });
    return this.declare('functions', 'g', text);
  }

  statement(depth) {
    const { arrays, objects, fractions, jumps } = this.scope;
    const operator = () => this.pick(['=', '+=', '+=', '-=', '^=', '*=', '||=']);
    const nested = (write) => depth > 0 && write;
    return this.any(
      () => `${this.place(1)} ${operator()} ${this.whole(2)};`,
      () => `${this.place(1)} ${operator()} ${this.whole(3)};`,
      () => `${this.pick(fractions)} = ${this.fraction(2)};`,
      () =>
        this.any(
          () => this.declare('wholes', 'w', this.whole(2)),
          () => this.declare('fractions', 'f', this.fraction(1)),
          () => this.declare('arrays', 'v', this.array()),
          () => this.declare('objects', 'o', this.object()),
          () => this.declare('tables', 't', `Array.from({ length: 3 }, () => ${this.array()})`),
        ),
      () =>
        this.any(
          () => `${this.test(1)} && (${this.place(0)} = ${this.whole(1)});`,
          () => `${this.pick(arrays)} = ${this.array()};`,
          objects.length && (() => `${this.pick(objects)} = ${this.object()};`),
          () => `if (${this.test(1)} && ${this.test(0)}) return ${this.whole(2)};`,
        ),
      jumps.length && (() => `if (${this.test(1)}) ${this.pick(jumps)};`),
      nested(
        () =>
          `if (${this.test(2)}) ${this.block(depth - 1)} else ${this.block(depth - 1, this.int(0, 2))}`,
      ),
      nested(() => this.loop(depth)),
      nested(() => this.loop(depth)),
      nested(() =>
        this.any(
          () => this.switch(depth),
          () => this.function(depth),
        ),
      ),
    );
  }

  kernel() {
    const start = [
      this.declare('wholes', 'w', 'this.thread.x'),
      this.declare('wholes', 'w', '0'),
      this.declare('fractions', 'f', '0'),
      this.declare('arrays', 'v', this.array()),
      this.declare('arrays', 'v', this.array()),
    ];
    if (this.random() < 0.3)
      start.push(this.declare('tables', 't', `[0, 1, 2].map(() => ${this.array()})`));
    const body = Array.from({ length: this.int(2, 6) }, () => this.statement(this.int(1, 3)));
    const { wholes, fractions, arrays, objects, tables } = this.scope;
    const seen = [
      ...wholes,
      ...fractions.map((name) => `Math.floor(${name} * 1024)`),
      ...arrays.flatMap((name) => [`${name}[0]`, `${name}[this.thread.x % ${this.length}]`]),
      ...tables.map((name) => `${name}[this.thread.x % 3][0]`),
      ...objects.map((name) => `${name}.p`),
    ];
    const digest = seen.reduce(
      (sum, value) => `Math.imul(${sum}, 31) + (${value} % 1000003 || 0)`,
      '0',
    );
    return `function (ints, floats, n) {\n${[...start, ...body].join('\n')}\nreturn ${digest};\n}`;
  }
}

/** A kernel's source, its settings and its arguments. */
function generate(seed) {
  const generator = new Generator(seed);
  const list = (Type, valueAt) => Type.from({ length: INPUT_LENGTH }, valueAt);
  return {
    source: generator.kernel(),
    settings: {
      output: [generator.pick([5, 9, 37]), 2],
      outputType: 'Float64Array',
      ...(generator.isDouble && { precision: 'double', math: 'strict' }),
    },
    args: [
      list(Int32Array, () => generator.pick([generator.int(-5, 20), generator.int(-2e9, 2e9)])),
      list(Float32Array, () => generator.int(-40, 40) / 8),
      generator.int(0, 12),
    ],
  };
}

module.exports = { generate };

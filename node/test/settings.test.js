'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { GPU, statistics } = require('../..');
const { F, add, double } = require('./support');

const gpu = new GPU();

test('a source is checked at once, and its body at the first call', () => {
  for (const source of [undefined, null, 5, 'nonsense', {}])
    assert.throws(() => gpu.createKernel(source), /source/);
  const broken = gpu.createKernel('function () { return missing; }', { output: [1] });
  assert.throws(() => broken.build(), /missing/);
  assert.throws(() => broken(), /missing/);
  assert.deepEqual(gpu.createKernel('function named() { return 3; }', { output: [1] })(), F(3));
  assert.deepEqual(gpu.createKernel((a) => a * 2, { output: [1] })(4), F(8));
});

test('setters chain, and settings read back', () => {
  const settings = {
    pipeline: true,
    immutable: true,
    precision: 'unsigned',
    tactic: 'speed',
    optimizeFloatMemory: true,
    useLegacyEncoder: true,
    fixIntegerDivisionAccuracy: true,
    strictIntegers: true,
    dynamicOutput: true,
    dynamicArguments: true,
    loopMaxIterations: 7,
    debug: true,
    randomSeed: 3,
    constants: { a: 1 },
    output: [2],
  };
  const made = gpu.createKernel(double, { ...settings, mode: 'cpu', hardcodeConstants: true });
  const set = gpu.createKernel(double);
  for (const [name, value] of Object.entries(settings)) {
    assert.equal(set[`set${name[0].toUpperCase()}${name.slice(1)}`](value), set);
    assert.deepEqual([made[name], set[name]], [value, value]);
  }
  assert.deepEqual(made([0.1, 2]).toArray(), F(0.2, 4));
});

test('output', () => {
  assert.deepEqual(gpu.createKernel(double, { output: { x: 3, y: 2 } }).output, [3, 2]);
  for (const output of [[undefined], [0], [2, -1], [NaN], [], [1, 1, 1, 1], undefined]) {
    assert.throws(() => gpu.createKernel(double, { output })([1]), /output/);
  }
  assert.throws(() => gpu.createKernel(double, { output: [1e6, 1e6] })([1]), /allocate/);
  const kernel = gpu.createKernel(function () {
    return this.output.x;
  });
  for (const size of [3, 1, 700])
    assert.deepEqual(kernel.setOutput([size])(), new Float32Array(size).fill(size));
});

test('a build fills in the types', () => {
  const source = 'function (a, n, flag) { return a[0] + n + this.constants.c; }';
  const kernel = gpu.createKernel(source, {
    output: [1],
    constants: { c: 1, d: [1], e: 2 },
    constantTypes: { e: 'Integer' },
  });
  assert.deepEqual(
    [kernel.precision, kernel.argumentTypes, kernel.loopMaxIterations],
    [null, null, 0],
  );
  kernel([1], 2, true);
  assert.deepEqual(kernel.argumentTypes, ['Array', 'Float', 'Boolean']);
  assert.deepEqual(kernel.constantTypes, { c: 'Float', d: 'Array', e: 'Integer' });
  assert.deepEqual([kernel.precision, kernel.returnType], ['single', 'Number']);
  const strict = gpu.createKernel(source, {
    output: [1],
    constants: { c: 1 },
    strictIntegers: true,
  });
  strict.build([1], 2, true);
  assert.deepEqual([strict.argumentTypes[1], strict.constantTypes.c], ['Integer', 'Integer']);
});

test('argumentTypes go by name, or else by order', () => {
  const source = (a, b) => a + b;
  assert.deepEqual(
    gpu.createKernel(source, { output: [1], argumentTypes: { b: 'Integer' } })(0.5, 2.7),
    F(2.5),
  );
  assert.deepEqual(
    gpu.createKernel(source, { output: [1], argumentTypes: { first: 'Integer', second: 'Float' } })(
      1.5,
      0.25,
    ),
    F(1.25),
  );
  assert.throws(() => gpu.createKernel(source).setArgumentTypes({ c: 'Float' }), /names c/);
});

test('constants are captured at the build and at each setConstants', () => {
  const table = [1, 2];
  const kernel = gpu.createKernel(
    function () {
      return this.constants.table[this.thread.x] * this.constants.gain;
    },
    { output: [2], constants: { table, gain: 2, unused: 'text' } },
  );
  assert.deepEqual(kernel(), F(2, 4));
  table[0] = 5;
  assert.deepEqual(kernel.setTactic('speed')(), F(2, 4));
  kernel.setConstants({ table, gain: 0.5 });
  table[1] = 99;
  assert.deepEqual(kernel(), F(2.5, 1));
});

test("a kernel's functions replace the GPU's in settings, and join them in setters", () => {
  const own = new GPU({ functions: ['function f() { return 1; }'] });
  const source = 'function () { return f() + g(); }';
  const g = 'function g() { return 10; }';
  assert.deepEqual(own.createKernel(source, { output: [1] }).setFunctions([g])(), F(11));
  assert.throws(() => own.createKernel(source, { output: [1], functions: [g] })(), /\bf\b/);
  const early = own.createKernel(source, { output: [1] });
  own.addFunction(g);
  assert.throws(() => early(), /\bg\b/);
  assert.throws(() => own.addNativeFunction('h', 'float h() { return 1.0; }'), /before/);
});

test('legacy names warn and map to current ones', (t) => {
  const warn = t.mock.method(console, 'warn', () => {});
  const legacy = {
    floatOutput: false,
    outputToTexture: true,
    outputImmutable: true,
    floatTextures: true,
  };
  const kernel = gpu.createKernel(double, legacy);
  assert.deepEqual(
    [kernel.precision, kernel.pipeline, kernel.immutable, kernel.optimizeFloatMemory],
    ['unsigned', true, true, true],
  );
  for (const name of Object.keys(legacy)) assert.ok(!Object.hasOwn(kernel.kernel, name));
  assert.equal(warn.mock.callCount(), 4);
  kernel
    .setDimensions([4])
    .setOutputToTexture(false)
    .setFloatTextures(false)
    .setHardcodeConstants(true)
    .setWarnVarUsage(true);
  assert.deepEqual(
    [kernel.output, kernel.pipeline, kernel.optimizeFloatMemory, kernel.dynamicOutput],
    [[4], false, false, true],
  );
  assert.ok(kernel.getCanvas() === kernel.canvas && kernel.getWebGl() === kernel.context);
});

test('a seed repeats its sequence of calls', () => {
  const make = (randomSeed) => gpu.createKernel(() => Math.random(), { output: [64], randomSeed });
  const kernel = make(42);
  const [first, second] = [kernel(), kernel()];
  assert.notDeepEqual(first, second);
  assert.deepEqual(make(42)(), first);
  assert.deepEqual(kernel.setRandomSeed(42)(), first);
  assert.notDeepEqual(make(43)(), first);
  assert.notDeepEqual(make()(), make()());
  assert.ok(first.every((value) => value >= 0 && value < 1));
});

test('the count of arguments is checked', () => {
  const kernel = gpu.createKernel(add, { output: [1] });
  assert.throws(() => kernel([1], [2], [3]), /too many arguments/);
  kernel([1], [2]);
  assert.deepEqual(kernel([1], [2], [3]), F(3));
  assert.throws(() => kernel([1]), /not enough arguments/);
});

test('a read past an edge warns once, or throws on request', (t) => {
  const warn = t.mock.method(console, 'warn', () => {});
  const kernel = gpu.createKernel(double, { output: [3] });
  assert.deepEqual([kernel([1, 2]), kernel([3, 4])], [F(2, 4, 0), F(6, 8, 0)]);
  assert.equal(warn.mock.callCount(), 1);
  assert.throws(() => kernel.setBoundary('error')([1, 2]), /x=2.*values.*\[2\]/);
  assert.deepEqual(kernel.setBoundary('wrap')([1, 2]), F(2, 4, 2));
});

test('a stream of new numbers and sizes settles on a few variants', () => {
  const kernel = gpu.createKernel(function (n) {
    return this.thread.x * n + 0.5;
  });
  const call = (i) => assert.equal(kernel.setOutput([1000 + i])(i)[3], 3 * i + 0.5);
  const before = statistics();
  for (let i = 0; i < 200; i++) call(i);
  const after = statistics();
  assert.ok(after.compiles + after.diskHits - before.compiles - before.diskHits <= 16);
});

test("methods and settings are the kernel function's own, and work detached", () => {
  const kernel = gpu.createKernel(double);
  for (const name of ['setOutput', 'toJSON', 'output', 'pipeline'])
    assert.ok(Object.hasOwn(kernel, name), name);
  const { setOutput, run } = kernel;
  assert.equal(setOutput([1]), kernel);
  assert.deepEqual(run([2]), F(4));
});

test('constants may be inherited, and an empty one is an error only if it is used', () => {
  const constants = Object.assign(Object.create({ gain: 3 }), { none: [] });
  const read = (path) =>
    gpu.createKernel(`function () { return this.constants.${path}; }`, {
      output: [1],
      constants,
    })();
  assert.deepEqual(read('gain'), F(3));
  assert.throws(() => read('none[0]'), /empty/);
});

test('a native function comes in by every way that GPU.js has', () => {
  const source = 'function (a, b) { return divide(a, b); }';
  const output = [1];
  for (const [mode, text] of Object.entries({
    gpu: 'float divide(float a, float b) { return a / b; }',
    cpu: 'function divide(a, b) { return a / b; }',
  })) {
    const nativeFunctions = [{ name: 'divide', source: text, returnType: 'Number' }];
    const fresh = (settings) => new GPU({ mode, ...settings });
    for (const kernel of [
      fresh().addNativeFunction('divide', text).createKernel(source, { output }),
      fresh().setNativeFunctions(nativeFunctions).createKernel(source, { output }),
      fresh({ nativeFunctions }).createKernel(source, { output }),
      fresh().createKernel(source, { output, nativeFunctions }),
      fresh().createKernel(source, { output }).setNativeFunctions(nativeFunctions),
    ]) {
      assert.deepEqual(kernel(1, 2), F(0.5));
    }
  }
});

test('vectors may be declared at each rank, as arguments and as constants', () => {
  let value = [1, 2, 3];
  for (const [rank, type] of ['Array(3)', 'Array1D(3)', 'Array2D(3)', 'Array3D(3)'].entries()) {
    const at = '[0]'.repeat(rank);
    const kernel = gpu.createKernel(
      `function (a) { const c = this.constants.c${at}; return [a${at}[2], c[1]]; }`,
      { output: [1], argumentTypes: [type], constants: { c: value }, constantTypes: { c: type } },
    );
    assert.deepEqual(kernel(value), [F(3, 2)]);
    assert.deepEqual([kernel.argumentTypes, kernel.constantTypes], [[type], { c: type }]);
    value = [value];
  }
});

test('settings about storage change no value', () => {
  for (const settings of [
    { precision: 'unsigned' },
    { precision: 'nonsense' },
    { returnType: 'Integer' },
    { tactic: 'speed', optimizeFloatMemory: true, useLegacyEncoder: true },
  ]) {
    assert.deepEqual(gpu.createKernel(double, { output: [1], ...settings })([0.3]), F(0.6));
  }
});

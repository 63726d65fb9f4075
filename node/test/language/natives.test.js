'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { GPU } = require('../../..');
const { assertNear, assertRefused, plain, run } = require('./support');

const settingsFor = (source) => ({ output: [1], nativeFunctions: [{ name: 'f', source }] });
const call = (source, given = '') =>
  run(`function () { return f(${given}); }`, settingsFor(source))[0];

test('types come from the signature', () => {
  assert.equal(call('float f(float a, float b) { return a / b; }', '7, 2'), 3.5);
  assert.equal(call('int f(int a, int b) { return a / b; }', '-7.9, 2.5'), -3);
  assert.equal(
    call('float f(bool on, int n) { return on ? float(n) : float(int(2.9)); }', 'false, 1'),
    2,
  );
  assert.deepEqual(call('vec4 f(void) { return vec4(1, 2, 3, 4); }'), [1, 2, 3, 4]);
  assert.equal(call('uint f(uint v) { return (v * 2654435761u) >> 28; }', '3'), 13);
});

test('vectors are values, with swizzles and arithmetic', () => {
  const source =
    'vec4 f(vec3 v) { vec3 w = v; w.zx = v.xy * 2.0; v[1] += 10.; w.y++; return vec4(-w, v.g); }';
  assert.deepEqual(call(source, '[1, 2, 3]'), [-4, -3, -2, 12]);
  assert.deepEqual(
    run('function () { const v = [1, 2, 3]; f(v); return v; }', settingsFor(source)),
    [[1, 2, 3]],
  );
  assert.deepEqual(
    call(
      'vec2 f() { mat2 m = mat2(1, 2, 3, 4); return (m * mat2(2.0)) * vec2(1, 10) + vec2(1, 0) * m; }',
    ),
    [63, 87],
  );
});

test('built-in functions', () => {
  const expected = {
    'cross(a, b)': [-8, 0, 0],
    'normalize(a)': [0, 0.6, 0.8],
    'reflect(a, vec3(0, 1, 0))': [0, -3, 4],
    'refract(vec3(0.6, -0.8, 0), vec3(0, 1, 0), 0.5)': [0.3, -Math.sqrt(0.91), 0],
    'vec3(dot(a, b), length(a), distance(a, a))': [6, 5, 0],
    'fract(a * -0.25) + max(b, 1.0)': [1, 2.25, 1],
    'mix(a, b, 0.5) + clamp(a, 1., 3.) + step(3.5, a)': [1, 5.5, 6],
    'vec3(mod(-1., 3.), smoothstep(0., 4., 1.), atan(1., 1.))': [2, 0.15625, Math.PI / 4],
    'vec3(a == a, a != a, any(lessThan(b, a)))': [1, 0, 1],
  };
  for (const [expression, values] of Object.entries(expected)) {
    assertNear(
      call(`vec3 f(vec3 a, vec3 b) { return ${expression}; }`, '[0, 3, 4], [0, 2, 0]'),
      values,
      expression,
    );
  }
});

test('loops, arrays, structs, macros, overloads and out parameters', () => {
  const source = `
    #define SQUARE(v) ((v) * (v))
    precision highp float;
    const int N = 4;
    struct Hit { float distance; vec2 at; };
    float size(float v) { return v; }
    float size(vec2 v) { return v.x + v.y; }
    void move(inout Hit hit, out int steps) { hit.at.y += 2.0; steps = 3; }
    highp float f(float start) {
      float squares[N];
      for (int i = 0; i < N; ++i) { if (i == 2) continue; else squares[i] = SQUARE(float(i)); }
      Hit hit = Hit(start, vec2(1.0));
      int steps;
      move(hit, steps);
      return squares[steps] + squares[2] + size(hit.at) * 10.0 + size(hit.distance) * 100.0;
    }`;
  assert.equal(call(source, '5'), 549);
});

test('native functions call injected code, and win over user functions', () => {
  const gpu = new GPU()
    .injectNative('int sum(int a, int b) { return a + b; }')
    .addFunction('function f() { return 0; }')
    .addNativeFunction('f', 'int f(int v) { return sum(v, 1); }')
    .addNativeFunction('unused', 'vec4 unused(sampler2D s) { discard; }');
  assert.deepEqual(
    plain(gpu.createKernel('function () { return f(this.thread.x); }', { output: [2] })()),
    [1, 2],
  );
});

test('in cpu mode native code is JavaScript', () => {
  const gpu = new GPU({ mode: 'cpu' })
    .injectNative('const ten = 10; function sum(a, b) { return a + b; }')
    .addNativeFunction('f', 'function f(v) { return v / 2; }', { returnType: 'Number' });
  assert.deepEqual(
    plain(gpu.createKernel('function () { return sum(f(1), ten); }', { output: [1] })()),
    [10.5],
  );
});

test('a fault in GLSL shows its line', () => {
  const refused = (cause, source) =>
    assertRefused(cause, 'function () { return f(); }', settingsFor(source));
  refused(/gain is not declared\n {4}return gain; \}\n {11}\^/, 'float f() {\nreturn gain; }');
  refused(/vec2 and vec3 differ/, 'vec2 f() { return vec2(1) + vec3(1); }');
  refused(/neither GLSL nor JavaScript/, 'float f( { return 1.0; }');
  refused(/recursion/, 'float f() { return f(); }');
});

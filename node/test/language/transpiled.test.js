'use strict';
// Each form is what Babel, TypeScript, terser or webpack makes of the body that heads its list.

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { evaluate, kernel, plain } = require('./support');

const ROWS = [
  [1, 2, 3],
  [6, 5, 4],
];

const FORMS = {
  'for (const r of m) for (const v of r) { if (v < 2) continue; if (v > x) return v; } return -1;':
    [
      'var e,a=r(m);try{for(a.s();!(e=a.n()).done;){var o,i=r(e.value);try{for(i.s();!(o=i.n()).done;){var u=o.value;if(!(u<2)&&u>x)return u}}catch(r){i.e(r)}finally{i.f()}}}catch(r){a.e(r)}finally{a.f()}return-1',
      'for (var a = _createForOfIteratorHelperLoose(m), s; !(s = a()).done;) { for (var b = _createForOfIteratorHelperLoose(s.value), t; !(t = b()).done;) { var v = t.value; if (v < 2) continue; if (v > x) return v; } } return -1;',
    ],
  'let s = x; for (const [p, q] of m) s += p * q; return s;': [
    'var e_1, _a, s = x; try { for (var m_1 = __values(m), m_1_1 = m_1.next(); !m_1_1.done; m_1_1 = m_1.next()) { var _b = __read(m_1_1.value, 2); s += _b[0] * _b[1]; } } catch (e) { e_1 = { error: e }; } finally { if (m_1_1 && !m_1_1.done && (_a = m_1.return)) _a.call(m_1); } return s;',
    'var s = x, a = (0, _helper2.default)(m), t; try { for (a.s(); !(t = a.n()).done;) { var v = (0, _slicedToArray2.default)(t.value, 2); s += v[0] * v[1]; } } finally { a.f(); } return s;',
  ],
  'const [h, ...r] = [1, x, 3]; return Math.max(...r, h);': [
    'var v = [1, x, 3], r = _arrayLikeToArray(v).slice(1); return Math.max.apply(Math, _toConsumableArray(r).concat([v[0]]));',
  ],
  'const o = { ...{ a: x, b: 2 }, b: 5 }; return o.a * o.b;': [
    'var o = _objectSpread(_objectSpread({}, { a: x, b: 2 }), {}, { b: 5 }); return o.a * o.b;',
    'var o = _defineProperty(__assign({}, { a: x, b: 2 }), "b", 5); return o.a * o.b;',
  ],
  'return m[x]?.[1] ?? -1;': [
    'var o,l;return null!==(o=null===(l=m[x])||void 0===l?void 0:l[1])&&void 0!==o?o:-1',
  ],
  'return 2 * m[0][1] * x;': [
    'var v = _babel_runtime_helpers_slicedToArray__WEBPACK_IMPORTED_MODULE_0___default()(m[0], 2); return Object(_lib__WEBPACK_IMPORTED_MODULE_1__["twice"])(v[1]) * x;',
    'return Object(n.twice)((0, n["twice"])(x));',
  ],
};

const wrapped = (body) => `function (m) { var x = this.thread.x; ${body} }`;

for (const [original, forms] of Object.entries(FORMS)) {
  test(original, () => {
    const expected = evaluate(wrapped(original), {}, ROWS);
    for (const form of forms) {
      const made = kernel(wrapped(form), { functions: ['function twice(v) { return 2 * v; }'] });
      assert.deepEqual(plain(made(ROWS)), expected, form);
      const exported = new Function(`return ${made.toString()}`)()();
      assert.deepEqual(plain(exported(ROWS)), expected, form);
    }
  });
}

test('an error after a transpiled loop keeps its line', () => {
  const body = `var a = r(m), t; try { for (a.s(); !(t = a.n()).done;) x++; }
    finally {
      a.f();
    }
    return gain;`;
  assert.throws(() => kernel(wrapped(body))(ROWS), /kernel:5: .*`gain`/);
});

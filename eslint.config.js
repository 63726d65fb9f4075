'use strict';

const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
  { ignores: ['build/'] },
  js.configs.recommended,
  {
    languageOptions: { sourceType: 'commonjs', globals: globals.node },
    rules: {
      eqeqeq: 'error',
      'no-eval': 'error',
      'no-new-func': 'error',
      'prefer-const': ['error', { destructuring: 'all' }],
    },
  },
  {
    // Tests spell kernels every way that users do, and evaluate what toString() exports.
    files: ['node/test/**'],
    rules: { eqeqeq: 'off', 'no-new-func': 'off', 'prefer-const': 'off' },
  },
];

// Paths are relative to the top of the repository, where `npm run lint` runs ESLint.
import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['build*/', '**/node_modules/'] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ['error', 'always', { null: 'ignore' }],
      'no-shadow': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  {
    files: ['analyzer/**/*.js'],
    languageOptions: { globals: globals.browser },
    rules: {
      // Names and command lines come from the profiled program, and must never be parsed as HTML.
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({ property })),
      ],
    },
  },
  {
    files: ['tests/**/*.{js,mjs}'],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];

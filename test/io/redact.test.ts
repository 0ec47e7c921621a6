import assert from 'node:assert/strict';
import { test } from 'node:test';
import { keepSecret, redact } from '../../src/io/redact.js';

test('URLs lose their login and query, and the text around them stays', () => {
  const cases = [
    ['https://me:pw@host/a.tar?sig=1&x=2: cut', 'https://host/a.tar: cut'],
    ['(see http://host:81/a.tar?abc), then', '(see http://host:81/a.tar), then'],
    ['{"files":"HTTPS://me:p@w@host/a?s=1","n":1}', '{"files":"HTTPS://host/a","n":1}'],
    ["'https://host/a?name*=UTF-8''a.tar&Signature=abc'", "'https://host/a'"],
    ['https://host?mail=a@b&sig=1', 'https://host'],
    ['https://host:81/a?mail=a@b&sig=1', 'https://host:81/a'],
    ['https://me:p/w?x@host/a.tar', 'https://host/a.tar'],
    ['https://token@host/a.tar', 'https://host/a.tar'],
    ['files: https://host/my set/{0..9}.tar?sig=1\nnext', 'files: https://host/my set/{0..9}.tar\nnext'],
  ];
  for (const [text, expected] of cases) assert.equal(redact(text!), expected);
});

test('what is no secret is left alone', () => {
  for (const text of ['hf://datasets/a/b@v1/x-??.tar', 'Who? Me.', 'https://host:81/a@b/c.tar', 'hf_transfer is off']) {
    assert.equal(redact(text), text);
  }
});

test('tokens and header values are masked', () => {
  keepSecret('Bearer s3cr3t-value');
  assert.equal(redact(`hf_${'aB3'.repeat(11)}x, s3cr3t-value, Bearer s3cr3t-value`), '***, ***, ***');
});

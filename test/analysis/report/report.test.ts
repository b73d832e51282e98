import { expect, it } from 'vitest';
import { gapsOf, readOnEveryNode, reportOf, selectFindings } from '../../../src/analysis/report/report.ts';
import { NO_FILTER } from '../../../src/model/filter.ts';
import { sumAccounted } from '../../../src/model/finding.ts';
import { missingEvidence, newGap, unreadEvidence } from '../../../src/model/gap.ts';
import { findingWith } from '../../support/analysis.ts';

const ASKING = { sourceKind: 'file', command: 'podres check list.json', kubectl: 'kubectl', node: null };
const REMEDY = 'kubectl get pods -A -o json | podres check list.json --with -';
const NOTE = findingWith({ code: 'finished-pod', pod: 'a', message: 'a has finished.' });
const FAULT = findingWith({ code: 'double-allocation', pod: 'b', message: 'b shares a device.' });
const UNSETTLED = newGap('unsettled', 'Unsettled.');
const FORBIDDEN = unreadEvidence('pods', 'Forbidden.');
const missed = (...codes) => missingEvidence('pods', codes);
const NOT_READ = missed().message;
const coverage = (node, gaps, evidence = ['list']) => ({
  node,
  gaps,
  evidence,
  findings: [],
  accounted: sumAccounted([]),
});

it.each([
  ['nothing', {}, [], [NOTE, FAULT], []],
  ['a filter', { pod: 'a' }, [], [NOTE], ['The filters hide 1 fault.']],
  ['--ignore', {}, ['finished-pod'], [FAULT], ['--ignore leaves out 1 note.']],
  ['both', { pod: 'c' }, ['finished-pod'], [], ['The filters hide 1 fault.', '--ignore leaves out 1 note.']],
])('counts each finding that is left out once, with %s', (_, filter, ignored, shown, sentences) => {
  const selected = selectFindings([NOTE, FAULT], { filter: { ...NO_FILTER, ...filter }, ignored });
  const { caveats, gaps } = reportOf({ results: [], failures: [], gaps: [] }, selected, ASKING, {});
  expect([selected.shown, caveats]).toEqual([shown, sentences]);
  expect(gaps.map(({ message }) => message)).toEqual(sentences.filter((each) => each.includes('fault')));
});

it.each([
  [
    'two checks that miss one kind',
    coverage(null, [missed('request-unmet'), missed('admission-failed')]),
    [[NOT_READ, 'admission-failed', 'request-unmet']],
  ],
  [
    'a reason why it was not read',
    coverage(null, [missed('request-unmet'), FORBIDDEN]),
    [['Forbidden.', 'request-unmet']],
  ],
  [
    'a reason about a part of what was read',
    coverage(null, [FORBIDDEN, missed('request-unmet')], ['list', 'pods']),
    [['Forbidden.'], [NOT_READ, 'request-unmet']],
  ],
  [
    'a reason about another kind',
    coverage(null, [missed('request-unmet'), unreadEvidence('runtime', 'Refused.')]),
    [[NOT_READ, 'request-unmet'], ['Refused.']],
  ],
  [
    'a gap that is about no evidence',
    coverage(null, [missed('request-unmet'), UNSETTLED]),
    [['Unsettled.'], [NOT_READ, 'request-unmet']],
  ],
])('gives each gap with what it made podres skip, for %s', (_, one, expected) => {
  expect(gapsOf([one], null).map(({ message, skipped }) => [message, ...skipped.toSorted()])).toEqual(expected);
});

it('gives a gap of several nodes once', () => {
  const coverages = [
    coverage('n1', [missed('request-unmet')]),
    coverage('n2', []),
    coverage('n3', [missed('admission-failed')]),
  ];
  expect(gapsOf(coverages, null)).toMatchObject([
    { nodes: ['n1', 'n3'], skipped: ['request-unmet', 'admission-failed'] },
  ]);
  expect(gapsOf([coverage(null, [UNSETTLED])], null)).toEqual([{ ...UNSETTLED, nodes: [] }]);
});

it.each([
  ['missing evidence', missed('request-unmet'), ASKING, REMEDY],
  ['missing evidence, where none is shown', missed('request-unmet'), null, null],
  ['a gap with its own', { ...FORBIDDEN, remedy: 'log in' }, ASKING, 'log in'],
  ['a gap that no evidence closes', UNSETTLED, ASKING, null],
])('finds the remedy for %s', (_, gap, asking, remedy) => {
  expect(gapsOf([coverage(null, [gap])], asking)).toMatchObject([{ remedy }]);
});

it('claims only the evidence that every node has', () => {
  expect(readOnEveryNode([coverage('n1', [], ['list', 'pods']), coverage('n2', [], ['list'])])).toEqual(['list']);
  expect(readOnEveryNode([])).toEqual([]);
});

it('puts faults first, and every gap and omission among the caveats', () => {
  const failures = [{ node: 'n3', error: 'timed out' }];
  const results = [coverage('n1', [missed('request-unmet')]), coverage('n2', [])];
  const selected = { shown: [NOTE, FAULT], hidden: [NOTE], ignored: [] };
  expect(reportOf({ results, failures, gaps: [UNSETTLED] }, selected, ASKING)).toMatchObject({
    kind: 'Report',
    findings: [FAULT, NOTE],
    evidence: ['list'],
    gaps: [{ nodes: [] }, { nodes: ['n1'] }],
    caveats: ['Unsettled.', `n1: ${NOT_READ} To add it: ${REMEDY}`, 'The filters hide 1 note.'],
    failures,
  });
});

import { expect, it } from 'vitest';
import { onEachDatabase } from '../support/databases.ts';
import { deployment } from './deployment.ts';

const ROWS = 3500;
/** Three sections, of few rows. */
function large(header, row, last = '') {
  const unread = `"${'x'.repeat(5000)}\r\n${'y'.repeat(5000)}"`;
  return `${header},unread\n${Array.from({ length: ROWS }, (_, i) => `${row(i + 1)},${unread}\n`).join('')}${last}`;
}

/** Other messages may share a worker's batch. */
const stagesSection = (name, { Records }) => name === 'file' && Records.some(({ body }) => body.includes('section'));

onEachDatabase(
  'a large CSV in the deployed stack',
  (target) => {
    const site = deployment(target);
    const queued = () => site.cloud.logs.filter(({ message }) => message === 'Queued the sections of a file');

    it('is staged in sections, though messages repeat, workers die and the object is overwritten', async () => {
      const { cloud } = site;
      await site.deploy();
      const effects = ['die before', 'die after'];
      cloud.faults.sqs = (operation, input) => {
        const isSections = operation === 'SendMessageBatch' && input.Entries[0].MessageBody.includes('section');
        if (!isSections) return input;
        return { ...input, Entries: [...input.Entries, { ...input.Entries[0], Id: 'again', DelaySeconds: 20 }] };
      };
      // Which invocation gets which message varies, so each trap is set until it springs.
      cloud.faults.invocation = (name, event) =>
        stagesSection(name, event) && cloud.deaths < effects.length
          ? { trap: { port: site.port, effect: effects[cloud.deaths], text: 'commit\0', nth: 1 } }
          : {};
      await site.upload(
        'takings/a.csv',
        large('day,amount', (n) => `2024-01-01,${n}.25`, 'Total,6127625.00,\n'),
      );
      await cloud.settle(() => queued().length > 0);
      expect(queued()).toMatchObject([{ sections: 3 }]);
      await cloud.settle(() => cloud.deaths === effects.length);
      expect(cloud.deaths).toBe(effects.length);
      expect(await site.rows('select state from $_etl.parts')).toEqual(['pending']);
      await site.upload('takings/a.csv', 'day,amount\n2024-01-02,1\n');
      await cloud.settle();
      await site.sweep();

      expect(await site.rows('select count(*) as n, sum(amount) as amount from $.fact_takings')).toEqual([
        '3501 | 6127626',
      ]);
      expect(await site.rows('select max(_row) as last from $.fact_takings')).toEqual([String(ROWS + 1)]);
      expect(await site.rows('select section_no from $_etl.sections')).toEqual([]);
      await site.expectAtRest();
    });

    it('is held if its sections keep killing their workers', async () => {
      await site.deploy();
      site.cloud.faults.invocation = (name, event) =>
        stagesSection(name, event)
          ? { trap: { port: site.port, effect: 'die before', text: '"_branch"', nth: 1 } }
          : {};
      await site.upload(
        'takings/a.csv',
        large('day,amount', (n) => `2024-01-01,${n}.25`),
      );
      await site.cloud.settle();
      await site.sweep();
      expect(queued()[0]).toMatchObject({ sections: 3 });
      expect(await site.rows('select state, reason from $_etl.parts')).toEqual([
        expect.stringMatching(/^held \| Its worker died 3 times/),
      ]);
      expect(await site.rows('select section_no from $_etl.sections')).toEqual([]);
      await site.expectAtRest();
    });
  },
  ['postgres'],
);

// Finds a warehouse's parts among its stack's outputs.
import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { CLIENT_OPTIONS } from '../functions/settings.ts';
import { UsageError } from '../lib/errors.ts';
import { explain } from './errors.ts';

/** By their names without the construct's id, as in `PlanFunctionName`. */
export type Outputs = (name: string) => string | undefined;

const MARK = 'WarehouseName';

/** `given` is the stack's name. If it has several warehouses, a slash and the construct's id follow. */
export async function describeStack(
  given: string,
  abortSignal: AbortSignal,
): Promise<{ output: Outputs; isDeploying: boolean }> {
  const [, StackName, id] = /^([a-z][a-z\d-]*)(?:\/(.+))?$/i.exec(given) ?? [];
  if (!StackName) throw new UsageError(`"${given}" is not a stack's name. Give the one that cdk deploy prints.`);
  const client = new CloudFormationClient(CLIENT_OPTIONS);
  const { Stacks } = await client
    .send(new DescribeStacksCommand({ StackName }), { abortSignal })
    .catch(async (error: Error) => {
      if (error.name !== 'ValidationError') return explain(`look up the stack ${StackName}`)(error);
      throw new UsageError(
        `There is no stack ${StackName} in ${await client.config.region()}. Check its name, AWS_REGION and AWS_PROFILE.`,
      );
    });
  const outputs = new Map(Stacks?.[0]?.Outputs?.map(({ OutputKey, OutputValue }) => [OutputKey!, OutputValue]));
  const ids = [...outputs.keys()]
    .flatMap((key) => (key.endsWith(MARK) ? key.slice(0, -MARK.length) : []))
    .filter((each) => outputs.has(`${each}PlanFunctionName`));
  if (ids.length === 0)
    throw new UsageError(
      `The stack ${StackName} has no outputs of this release of Starload. Deploy it, and let that finish.`,
    );
  const [chosen, ...others] = ids.filter((each) => each === (id ?? each));
  if (chosen === undefined || others.length > 0)
    throw new UsageError(`Name one warehouse of the stack: ${ids.map((each) => `${StackName}/${each}`).join(', ')}.`);
  return {
    output: (name) => outputs.get(chosen + name),
    isDeploying: Stacks![0]!.StackStatus!.endsWith('_IN_PROGRESS'),
  };
}

// The calls that only the command line makes. Each gives the action and the resource to check, and a function that answers.
const json = (body) => ({ status: 200, body: JSON.stringify(body) });
/** Lambda's limit on a reply. */
const LONGEST_REPLY = 6 << 20;
/** How many messages the last task moved, by its source. */
const moved = new Map();

function describeStack({ template, faults }, name) {
  if (name !== 'Test') {
    const error = `<Code>ValidationError</Code><Message>Stack with id ${name} does not exist</Message>`;
    return { status: 400, body: `<ErrorResponse><Error>${error}</Error></ErrorResponse>` };
  }
  const outputs = Object.entries<any>(template.outputs()).map(
    ([key, { Value }]) => `<member><OutputKey>${key}</OutputKey><OutputValue>${Value}</OutputValue></member>`,
  );
  const status = `<StackStatus>${faults.stackStatus ?? 'UPDATE_COMPLETE'}</StackStatus>`;
  const stacks = `<Stacks><member>${status}<Outputs>${outputs.join('')}</Outputs></member></Stacks>`;
  return {
    status: 200,
    body: `<DescribeStacksResponse><DescribeStacksResult>${stacks}</DescribeStacksResult></DescribeStacksResponse>`,
  };
}

async function invoke(cloud, lambda, event) {
  const reply = json(await cloud.track(lambda.invoke(event)));
  if (reply.body.length > LONGEST_REPLY) throw new Error('The reply is too long for Lambda.');
  return reply;
}

async function move(cloud, role, { SourceArn, DestinationArn }) {
  for (const action of ['ReceiveMessage', 'DeleteMessage', 'GetQueueAttributes'])
    cloud.authorize(role, `sqs:${action}`, SourceArn);
  cloud.authorize(role, 'sqs:SendMessage', DestinationArn);
  const urlOf = (arn) => cloud.template.all('SQS::Queue').find(({ Arn }) => Arn === arn).Ref;
  const { Messages = [] } = await cloud.sqs('ReceiveMessage', { QueueUrl: urlOf(SourceArn), MaxNumberOfMessages: 10 });
  for (const { Body, ReceiptHandle } of Messages) {
    await cloud.sqs('SendMessage', { QueueUrl: urlOf(DestinationArn), MessageBody: Body });
    await cloud.sqs('DeleteMessage', { QueueUrl: urlOf(SourceArn), ReceiptHandle });
  }
  moved.set(SourceArn, Messages.length);
  return json({ TaskHandle: 'task' });
}

/** Undefined for any other call. */
export function operatorCall(cloud, { url, headers }, body) {
  const [, role, service] = /Credential=(\w+)\/\d+\/[\w-]+\/(\w+)/.exec(headers.authorization);
  if (service === 'cloudformation') {
    const name = new URLSearchParams(body.toString()).get('StackName');
    return ['cloudformation:DescribeStacks', 'stack/Test', () => describeStack(cloud, name)];
  }
  if (service === 'lambda') {
    const lambda = cloud.lambda(url.split('/')[3]);
    return ['lambda:InvokeFunction', lambda.resource.Arn, () => invoke(cloud, lambda, JSON.parse(body))];
  }
  const operation = /^AmazonSQS\.(\w+MoveTasks?)$/.exec(headers['x-amz-target'])?.[1];
  if (!operation) return undefined;
  const input = JSON.parse(body);
  const list = () =>
    json({ Results: [{ Status: 'COMPLETED', ApproximateNumberOfMessagesMoved: moved.get(input.SourceArn) }] });
  return [`sqs:${operation}`, input.SourceArn, input.DestinationArn ? () => move(cloud, role, input) : list];
}

// The one endpoint that the functions call. It checks each call against the caller's role, and then passes it on.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { s3Error } from './bucket.ts';
import { roleAllows } from './matching.ts';
import { operatorCall } from './operator.ts';

const json = (body, status = 200) => ({ status, body: JSON.stringify(body) });

/** Each of these gives the action and the resource to check, and a function that answers. */
function s3Call({ bucket }, request, body) {
  const [path, search] = request.url.split('?');
  const query = new URLSearchParams(search);
  const [, name, ...rest] = path.split('/');
  const key = decodeURIComponent(rest.join('/'));
  const arn = `arn:aws:s3:::${name}`;
  if (request.method === 'PUT')
    return ['s3:PutObject', `${arn}/${key}`, () => bucket.put(key, body).then(() => ({ status: 200 }))];
  if (request.method === 'DELETE') {
    const remove = () => bucket.removeVersion(key, query.get('versionId')) ?? { status: 204 };
    return ['s3:DeleteObjectVersion', `${arn}/${key}`, remove];
  }
  if (query.has('versions')) return ['s3:ListBucketVersions', arn, () => bucket.list(query)];
  if (query.has('versioning')) return ['s3:GetBucketVersioning', arn, () => bucket.versioning()];
  const action = query.has('versionId') ? 's3:GetObjectVersion' : 's3:GetObject';
  return [
    action,
    `${arn}/${key}`,
    () => bucket.get(key, query.get('versionId'), request.headers['if-match'], request.headers.range),
  ];
}

function jsonCall(cloud, target, input) {
  const [service, operation] = target.split('.');
  if (service === 'AmazonSQS') {
    const { Arn } = cloud.template.all('SQS::Queue').find(({ Ref }) => Ref === input.QueueUrl);
    return [
      `sqs:${operation.replace(/Batch$/, '')}`,
      Arn,
      async () => json(await cloud.sqs(operation, cloud.faults.sqs?.(operation, input) ?? input)),
    ];
  }
  return {
    GetSecretValue: () => [
      'secretsmanager:GetSecretValue',
      input.SecretId,
      () => json({ SecretString: cloud.secrets[input.SecretId] }),
    ],
    StartExecution: () => ['states:StartExecution', input.stateMachineArn, () => json(cloud.startExecution(input))],
    PutEvents: () => [
      'events:PutEvents',
      input.Entries[0].EventBusName,
      async () => json(await cloud.putEvents(input.Entries)),
    ],
  }[operation]();
}

function snsCall(cloud, body) {
  const input = Object.fromEntries(new URLSearchParams(body.toString()));
  const reply = () => {
    cloud.publish(input);
    return { status: 200, body: '<PublishResponse><PublishResult/></PublishResponse>' };
  };
  return ['sns:Publish', input.TopicArn, reply];
}

async function answer(cloud, request) {
  const body = await buffer(request);
  const target = request.headers['x-amz-target'];
  const [action, resource, reply] =
    operatorCall(cloud, request, body) ??
    (target
      ? jsonCall(cloud, target, JSON.parse(body.toString()))
      : request.headers.authorization.includes('/sns/')
        ? snsCall(cloud, body)
        : s3Call(cloud, request, body));
  // A function's access key is the name of its role.
  const role = /Credential=(\w+)/.exec(request.headers.authorization)[1];
  const allowed = roleAllows(cloud.template, role, action, resource);
  if (!allowed) cloud.mistakes.push(`${role} may not ${action} on ${resource}`);
  if (allowed && !cloud.faults.refuse?.(action, resource)) return reply();
  return target ? json({ __type: 'AccessDeniedException', message: action }, 403) : s3Error(403, 'AccessDenied');
}

export async function startGateway(cloud) {
  const server = createServer((request, response) => {
    answer(cloud, request).then(
      ({ status, body }) => response.writeHead(status).end(body),
      (error) => {
        // A function that is killed in mid-call is no mistake.
        if (error.code !== 'ECONNRESET') cloud.mistakes.push(error.stack);
        response.writeHead(400).end();
      },
    );
  });
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as any).port}`,
    close: () => server.close().closeAllConnections(),
  };
}

// The least that a deploy can be: one PATCH and one watch. Takes the namespace and the image.
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { createInterface } from 'node:readline';

const [namespace, image] = process.argv.slice(2);
const { clusters, users } = JSON.parse(readFileSync(process.env.KUBECONFIG, 'utf8'));
const [{ cluster }, { user }] = [clusters[0], users[0]];
const pem = (data) => data && Buffer.from(data, 'base64');
const tls = {
  ca: pem(cluster['certificate-authority-data']),
  cert: pem(user['client-certificate-data']),
  key: pem(user['client-key-data']),
};
const headers = {
  'content-type': 'application/strategic-merge-patch+json',
  ...(user.token && { authorization: `Bearer ${user.token}` }),
};
const send = (method, path, body) =>
  new Promise((resolve, reject) => {
    const url = `${cluster.server}/apis/apps/v1/namespaces/${namespace}/deployments${path}`;
    request(url, { method, headers, ...tls }, resolve)
      .on('error', reject)
      .end(body);
  });

const patch = { spec: { template: { spec: { containers: [{ name: 'app', image }] } } } };
const { metadata } = JSON.parse(Buffer.concat(await (await send('PATCH', '/app', JSON.stringify(patch))).toArray()));
for await (const line of createInterface({
  input: await send('GET', `?watch=1&resourceVersion=${metadata.resourceVersion}`),
})) {
  const { status } = JSON.parse(line).object;
  const counts = [status.replicas, status.updatedReplicas, status.availableReplicas];
  if (status.observedGeneration >= metadata.generation && counts.every((count) => count === 3)) process.exit(0);
}
process.exit(1);

import type { GracePeriod } from './assessment.js';
import type { Stage } from './verdict.js';

type Reason = { reasons: string[]; after: GracePeriod[]; cause: string; remedy: string };

/** For the reference. The program never loads this; a test holds it to the diagnoses and the scenarios. */
export const REASONS: Partial<Record<Stage | 'any', Reason[]>> = {
  admitted: [
    {
      reasons: ['Deleted'],
      after: ['none'],
      cause: 'the object was deleted during the release',
      remedy: 'find what deleted it, and deploy again',
    },
  ],
  revision: [
    {
      reasons: ['DeploymentPaused'],
      after: ['none'],
      cause: 'a paused Deployment replaces no pod',
      remedy: '`kubectl rollout resume`',
    },
    {
      reasons: ['TemplateChanged'],
      after: ['none'],
      cause: 'someone else changed a value that the release set in the pod template',
      remedy: 'find the other writer with `kubectl get --show-managed-fields`',
    },
    {
      reasons: ['StuckOnOldPod'],
      after: ['grace', 'deadline'],
      cause: 'a StatefulSet waits for an unready pod of an earlier revision',
      remedy: 'delete that pod',
    },
  ],
  created: [
    {
      reasons: ['FailedCreate'],
      after: ['none'],
      cause: 'Pod Security, a LimitRange, a policy, or a quota that wants requests',
      remedy: 'change the pod template as the message asks',
    },
    {
      reasons: ['FailedCreate'],
      after: ['grace'],
      cause: 'a full quota; a missing ServiceAccount, PriorityClass or RuntimeClass',
      remedy: 'lower the requests or `maxSurge`; create what is missing',
    },
    {
      reasons: ['FailedCreate'],
      after: ['deadline'],
      cause: 'an admission webhook does not answer',
      remedy: 'fix the webhook',
    },
  ],
  scheduled: [
    {
      reasons: ['Unschedulable'],
      after: ['deadline'],
      cause: 'requests, taints, affinity or an unbound PersistentVolumeClaim',
      remedy: 'compare them with the nodes; add a node; check its `storageClassName`',
    },
    {
      reasons: ['SchedulingGated'],
      after: ['deadline'],
      cause: 'a scheduling gate is not removed',
      remedy: 'check the controller that removes it',
    },
  ],
  started: [
    { reasons: ['InvalidImageName'], after: ['none'], cause: 'the reference cannot be parsed', remedy: 'correct it' },
    {
      reasons: ['ErrImagePull'],
      after: ['none'],
      cause: "no such image, or none for the node's platform",
      remedy: 'check the name, and that it was pushed',
    },
    {
      reasons: ['ErrImagePull'],
      after: ['grace'],
      cause: 'the registry refuses the login',
      remedy: 'check `imagePullSecrets`',
    },
    {
      reasons: ['ErrImagePull', 'Pulling'],
      after: ['deadline'],
      cause: 'the registry is slow, throttles or is out of reach',
      remedy: "check the nodes' way to it, or raise the deadline",
    },
    {
      reasons: ['ErrImageNeverPull'],
      after: ['none'],
      cause: 'the node lacks the image and may not pull it',
      remedy: 'load it, or change `imagePullPolicy`',
    },
    {
      reasons: ['CreateContainerConfigError', 'FailedMount'],
      after: ['grace'],
      cause: 'a ConfigMap, Secret or key is missing',
      remedy: 'add it to the release, or correct the reference',
    },
    {
      reasons: ['CreateContainerConfigError'],
      after: ['none'],
      cause: 'a root image under `runAsNonRoot`',
      remedy: 'give the image a numeric user, or set `runAsUser`',
    },
    {
      reasons: ['FailedMount', 'FailedAttachVolume', 'FailedCreatePodSandBox'],
      after: ['deadline'],
      cause: 'the node cannot set up a volume or the network',
      remedy: "check the volume's driver, and the node",
    },
    {
      reasons: ['PodInitializing'],
      after: ['deadline'],
      cause: 'an init container does not end',
      remedy: 'see in its log what it waits for',
    },
    {
      reasons: ['CrashLoopBackOff'],
      after: ['crash'],
      cause: 'the program exits',
      remedy: 'see its log and exit code',
    },
    {
      reasons: ['OOMKilled'],
      after: ['crash'],
      cause:
        'it reached its memory limit. As with probes and hooks, "probably" marks a cause that the node did not report, read from how the container ended',
      remedy: 'raise `resources.limits.memory`, or find the leak',
    },
    {
      reasons: ['StartError', 'ContainerCannotRun'],
      after: ['crash'],
      cause: 'the runtime cannot run its command',
      remedy: 'compare the command and mounts with the image',
    },
    {
      reasons: ['FailedPostStartHook'],
      after: ['crash'],
      cause: '`lifecycle.postStart` failed',
      remedy: 'fix or remove the hook',
    },
    {
      reasons: ['Evicted'],
      after: ['none'],
      cause: "the pod outgrew its `ephemeral-storage` limit or a volume's `sizeLimit`; for a bare Pod, any eviction",
      remedy: 'raise the limit, or write less',
    },
    {
      reasons: ['SysctlForbidden', 'AppArmor', 'PodOSNotSupported', 'PodOSSelectorNodeLabelDoesNotMatch'],
      after: ['none'],
      cause: 'the node refuses the pod',
      remedy: 'remove the setting, or allow it on the nodes',
    },
    {
      reasons: ['BackoffLimitExceeded', 'DeadlineExceeded', 'PodFailurePolicy', 'FailedIndexes'],
      after: ['none'],
      cause: 'a Job failed',
      remedy: 'see the log of its last pod',
    },
    {
      reasons: ['Error', 'Failed'],
      after: ['none'],
      cause: 'a bare Pod ended badly',
      remedy: 'see its log; delete it before the next deploy',
    },
    {
      reasons: ['Error'],
      after: ['deadline'],
      cause: 'a Job is still retrying',
      remedy: 'see the log; a lower `backoffLimit` fails sooner',
    },
  ],
  ready: [
    {
      reasons: ['Unhealthy'],
      after: ['deadline'],
      cause: 'a readiness or startup probe has not passed',
      remedy: 'check its path and port, and its last answer',
    },
    {
      reasons: ['ScaledToZero'],
      after: ['none'],
      cause: 'someone scaled it to zero before the release was verified',
      remedy: 'deploy again once it should run',
    },
    {
      reasons: ['Unhealthy'],
      after: ['crash'],
      cause: 'a liveness or startup probe had the container killed',
      remedy: 'check its path and port; allow for a slow start in a `startupProbe`',
    },
    {
      reasons: ['ReadinessGatesNotReady'],
      after: ['deadline'],
      cause: 'a readiness gate is not met',
      remedy: 'check the controller that sets it',
    },
    {
      reasons: ['Restarted', 'NotReady'],
      after: ['none'],
      cause: 'a pod did not stay up for the soak, and gave no better reason',
      remedy: '`kubectl describe` it',
    },
    {
      reasons: ['ClaimLost'],
      after: ['none'],
      cause: "a PersistentVolumeClaim's volume is gone",
      remedy: 'restore the volume, or make a new PersistentVolumeClaim',
    },
    {
      reasons: ['ProvisioningFailed'],
      after: ['deadline'],
      cause:
        "a PersistentVolumeClaim is not bound; the reason may also be another of the PersistentVolumeClaim's events",
      remedy: 'check its `storageClassName`',
    },
    {
      reasons: ['NamesNotAccepted'],
      after: ['none'],
      cause: "a CRD's names are taken; the reason may also be the condition's own",
      remedy: 'choose others',
    },
    {
      reasons: ['Degraded'],
      after: ['none'],
      cause: 'Argo Rollouts gave up',
      remedy: '`kubectl argo rollouts get rollout`',
    },
    {
      reasons: ['Paused'],
      after: ['deadline'],
      cause: 'an Argo Rollout waits at a step',
      remedy: 'promote it in time, or raise the deadline',
    },
    {
      reasons: ['Failed'],
      after: ['none'],
      cause: "a custom resource has failed, or meets its rule's `failed`; the reason may also be the condition's own",
      remedy: "see its status and its controller's log",
    },
    {
      reasons: ['NotReady', 'Failed'],
      after: ['deadline'],
      cause:
        "a custom resource is not ready, or has an error that its controller may get over; the reason may also be the condition's own",
      remedy: "see its status and its controller's log",
    },
    {
      reasons: ['Unchecked'],
      after: ['none'],
      cause: 'ship cannot judge an object, and the environment has `unchecked: fail`',
      remedy: 'give its kind a `health` rule',
    },
  ],
  serving: [
    {
      reasons: ['SelectorMatchesNothing'],
      after: ['none', 'grace'],
      cause: 'a Service selects no pod. It gets 30 s where the label may be set on running pods',
      remedy: "make it agree with the pod template's labels",
    },
    {
      reasons: ['PortMatchesNothing'],
      after: ['none'],
      cause: "no pod has any of the Service's named ports",
      remedy: "correct `targetPort`, or name the container's port",
    },
  ],
  any: [
    {
      reasons: ['ProgressDeadlineExceeded'],
      after: ['none'],
      cause: 'a Deployment passed its `progressDeadlineSeconds`, and its pods give no better reason',
      remedy: 'raise it',
    },
    {
      reasons: ['DeadlineExceeded'],
      after: ['deadline'],
      cause: 'nothing is known to be wrong',
      remedy: 'raise `deadline`, or `kubectl describe` the object',
    },
  ],
};

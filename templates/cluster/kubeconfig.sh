#!/bin/sh
# Prints a kubeconfig for one of ship's accounts, in the cluster of the current context:
#   sh __FOLDER__/kubeconfig.sh ACCOUNT NAMESPACE
# Its token lasts until the Secret ACCOUNT-token is deleted. Give it to CI, and never commit it.
set -eu
account=${1:?Name the account, as in ship-deploy} namespace=${2:?Name the namespace of the account}

kubectl get --namespace "$namespace" "serviceaccount/$account" >/dev/null
kubectl apply --namespace "$namespace" --filename - >&2 <<END
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: $account-token
  annotations: { kubernetes.io/service-account.name: $account }
END
kubectl wait --namespace "$namespace" "secret/$account-token" --for 'jsonpath={.data.token}' >&2

token=$(kubectl get --namespace "$namespace" "secret/$account-token" --output 'go-template={{.data.token | base64decode}}')
cluster=$(kubectl config view --minify --flatten --output 'jsonpath={.clusters[0].cluster}')
context=$(kubectl config current-context)
cat <<END
apiVersion: v1
kind: Config
current-context: "$context"
contexts: [{ name: "$context", context: { cluster: "$context", user: "$context", namespace: "$namespace" } }]
clusters: [{ name: "$context", cluster: $cluster }]
users: [{ name: "$context", user: { token: "$token" } }]
END

#!/bin/sh
# What ship replaces. Takes REPOSITORY, BASE, NAMESPACE, KEY and WORK from the environment.
set -eu
tag=$(git rev-parse --short=12 HEAD)
tar -cf "$WORK/layer.tar" app
image=$(crane append -b "$BASE" -f "$WORK/layer.tar" -t "$REPOSITORY:$tag")
syft "registry:$image" -q -o "cyclonedx-json=$WORK/sbom.json"
cosign sign --yes --key "$KEY" --use-signing-config=false --tlog-upload=false "$image"
cosign attest --yes --key "$KEY" --use-signing-config=false --tlog-upload=false --type cyclonedx --predicate "$WORK/sbom.json" "$image"
(cd deploy && kustomize edit set image "$REPOSITORY=$REPOSITORY:$tag@${image#*@}")
git -c user.name=script -c user.email=script@example.com commit -q -a -m "Deploy $tag"
git push -q
kubectl apply --server-side -n "$NAMESPACE" -k deploy
kubectl rollout status -n "$NAMESPACE" deployment/app

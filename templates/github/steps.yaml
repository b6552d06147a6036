      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Set up ship, the cluster and the registry
        env:
          SHIP_PACKAGE: ${{ vars.SHIP_PACKAGE }}
          CLUSTER: ${{ secrets.__KUBECONFIG__ }}
          REGISTRY_USER: ${{ secrets.REGISTRY_USER || github.actor }}
          REGISTRY_PASSWORD: __PASSWORD__
        run: |
          npm install --global "${SHIP_PACKAGE:?Set this variable to the tarball or Git URL of ship}"
          __PROGRAMS__
          printenv CLUSTER > "$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"
          if [ -n "$REGISTRY_PASSWORD" ]; then
            printenv REGISTRY_PASSWORD | docker login __REGISTRY__ --username "$REGISTRY_USER" --password-stdin
          fi

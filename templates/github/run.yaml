      - name: __COMMAND__
        env:
          GITHUB_TOKEN: ${{ github.token }}
          __VARIABLES__
        run: |
          __UNSET__
          __COMMAND__

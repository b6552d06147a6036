      # GitHub kills a cancelled step after 10 s. Ship runs in the background, so the next step can wait for its undo.
      - id: ship
        name: __COMMAND__
        env:
          GITHUB_TOKEN: ${{ github.token }}
          __VARIABLES__
        run: |
          __UNSET__
          touch "$RUNNER_TEMP/ship.log"
          __COMMAND__ >> "$RUNNER_TEMP/ship.log" 2>&1 &
          ship=$!
          trap 'echo "$ship" > "$RUNNER_TEMP/ship.pid"; kill "$ship" $!; exit 1' INT TERM
          tail --pid "$ship" --lines +1 --follow "$RUNNER_TEMP/ship.log" &
          wait $!
          wait "$ship"
      - name: Wait for the undo
        if: cancelled() && steps.ship.outcome == 'cancelled'
        run: tail --pid "$(cat "$RUNNER_TEMP/ship.pid")" --follow "$RUNNER_TEMP/ship.log"

# Label an issue "flowplan", and get a reviewed pull request. See docs/github-actions.md.
name: flowplan

on:
  issues:
    types: [labeled]

permissions: {}

jobs:
  build:
    if: github.event.label.name == 'flowplan'
    runs-on: ubuntu-latest
    timeout-minutes: 120
    concurrency: flowplan-issue-${{ github.event.issue.number }}
    permissions:
      contents: write
      pull-requests: write
    env:
      FEATURE: issue_${{ github.event.issue.number }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install flowplan
        env:
          SOURCE: ${{ vars.FLOWPLAN_GIT_URL }}
        run: |
          : "${SOURCE:?Set the repository variable FLOWPLAN_GIT_URL.}"
          python -m venv "$RUNNER_TEMP/flowplan"
          "$RUNNER_TEMP/flowplan/bin/pip" install --quiet "git+$SOURCE"
          mkdir "$RUNNER_TEMP/bin"
          ln -s "$RUNNER_TEMP/flowplan/bin/flowplan" "$RUNNER_TEMP/bin/"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"

      # Install your project's own tools and packages here.

      # A branch's upstream counts as chosen, so flowplan does not stop to ask for one.
      - name: Choose the branch
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git switch --create "flowplan/$FEATURE"
          git push --set-upstream origin HEAD

      # The issue's text arrives in variables, so the shell never reads it as code.
      - name: Build the feature
        env:
          TITLE: ${{ github.event.issue.title }}
          BODY: ${{ github.event.issue.body }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          flowplan config --local commit=true push=true pr=true pr_draft=true budget_usd=20
          flowplan auto --yes --feature "$FEATURE" -- "$TITLE"$'\n\n'"$BODY"

# Builds the site and publishes it. Set Settings > Pages > Source to "GitHub Actions" first.
name: Publish
on:
  push:
    branches: [main, master]
  # A pull request is built and not deployed. The job summary shows which published values it changes.
  pull_request:
  # For posts that fall due, or that read the clock or the network. GitHub pauses this after 60 days with no activity.
  schedule:
    - cron: "17 10 * * *"
  workflow_dispatch:
permissions: {}
concurrency:
  group: pages-${{ github.ref }}
  cancel-in-progress: false
jobs:
  # This job runs the posts' code, so it may only read.
  build:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pages: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v10.0.1
        with:
          python-version: "3.15"
      - id: pages
        if: github.event_name != 'pull_request'
        uses: actions/configure-pages@v6
      - uses: actions/cache@v5
        with:
          path: .builder-cache
          # An entry can't be updated, so each run saves its own and restores the latest.
          key: builder-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: builder-
      - name: Install
        env:
          BUILDER: "."
        run: |
          uv venv .venv
          uv pip install --python .venv --compile-bytecode "$BUILDER" --requirement pyproject.toml
      - name: Build
        env:
          BASE_URL: ${{ steps.pages.outputs.base_url }}
        run: .venv/bin/python -m builder build --url "$BASE_URL"
      - uses: actions/upload-pages-artifact@v5
        if: github.event_name != 'pull_request'
        with:
          path: site
          include-hidden-files: true
  deploy:
    needs: build
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5

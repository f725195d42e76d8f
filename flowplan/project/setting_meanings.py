"""What each setting is for, in groups."""

GROUPS = {
    "Autopilot and publishing": {
        "autopilot": "Carry on from each stage to the next.",
        "guarded_autopilot": "Still ask before anything irreversible.",
        "commit": "Deliver commits instead of uncommitted changes.",
        "push": "Push them. Needs commit.",
        "pr": "Open a pull request. Needs push.",
        "pr_draft": "Open it as a draft.",
        "branch": "The trunk, which pull requests target. Unset, it is the remote's default.",
        "remote": "The remote to fetch from and push to.",
        "remote_branch_pattern": "The branch name to suggest for a push.",
        "board_branch": "The branch that holds the board. A clone that has joined one keeps to it.",
        "share": "Whether flow/ goes into git, or stays local.",
    },
    "Commands": {
        "commands.setup": "Prepares a worktree.",
        "commands.lint": "The first of the final checks.",
        "commands.build": "The second of the final checks.",
        "commands.test": "The last of the final checks, and what verifies a card.",
        "commands.coverage": "Runs the tests and writes a Cobertura or lcov report.",
        "commands.dev": "Starts the app, for flowplan dev.",
        "commands.agent": "The agent, when provider is command. It reads a prompt on stdin.",
    },
    "Agents and checks": {
        "provider": "Who does the work: Claude, or commands.agent.",
        "model_routing": "Pick the model by complexity, and one tier up on a retry.",
        "agent_shell": "With allow, agents run any command that the guard passes, unasked.",
        "budget_usd": "The most to spend on one feature, in dollars.",
        "wave_execution": "Run independent phases at the same time.",
        "max_parallel": "How many phases run at once.",
        "phase_isolation": "Start a fresh agent for each phase.",
        "max_verify_retries": "Repair turns for a failing check.",
        "verify_timeout": "Seconds allowed for one check.",
        "final_timeout": "Seconds allowed for each of lint, build and tests.",
    },
    "Worktrees": {
        "thread_worktrees": "With false, work is done in your checkout, one phase at a time.",
        "worktree_start": "Where a run starts from: here, trunk or branch:NAME.",
        "base_refresh": "Fetch first when starting from the trunk or a branch.",
        "base_refresh_timeout_ms": "Milliseconds to wait for that fetch.",
        "worktree_links": "More untracked paths or globs to copy into each worktree.",
    },
    "Workers": {
        "temporal_address": "A Temporal server. Phases then run on workers, and work is pushed.",
        "temporal_queue": "The workers' queue. Unset, it is named after the remote.",
        "worker_timeout": "Seconds of silence after which a worker's phase goes to another.",
    },
    "Knowledge": {
        "learn_auto": "After a run, learn again the module notes that have gone stale.",
        "learn_ignore": "Folders or globs to leave out of the notes.",
    },
}

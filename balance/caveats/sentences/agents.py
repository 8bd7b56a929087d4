"""Caveats about where an agent came from, and about its training."""

SENTENCES = {
    "other_rules": "The agent {agent} was trained on other rules ({differences:clauses}), and has lost its "
    "skill: it scores {scores:mean}, where it scored {before:,.4g}. To train one on today's Normal: "
    "{command}",
    "skill_kept": "The agent {agent} was trained on other rules ({differences:clauses}), but has kept its "
    "skill: it scores {scores:mean}, where it scored {before:,.4g}.",
    "no_trace": "or so it seems: no game could be recorded then",
    "other_version": "version {before}, where today's is {now}",
    "other_value": "{name} was {before:value}, Normal is {now:value}",
    "other_trace": "the games recorded when it was trained now play out differently",
    "rules_unchecked": "It is not known whether the rules have changed since {agent} was trained: no game "
    "could be recorded then, because the game crashed or did not repeat itself. It has kept its skill.",
    "trained_under_limits": "The agent {agent} learnt under the limits of {player}, and may lean on them. "
    "As another player it can do worse for that reason alone.",
    "trained_through_wrappers": "The agent {agent} was trained through {wrappers}. Unless the game spec "
    "lists the same wrappers, it sees another game than it learned.",
    "trained_at_other_values": "The agent {agent} was trained at other values ({differences:clauses}). Its "
    "scores may show that mismatch and not the game's difficulty.",
    "other_bounds": "The agent {agent} was trained on observations from {before}, where this game's are from "
    "{now}. If a wrapper scaled them, list it in a game spec: without it, the agent sees another game than "
    "it learned.",
    "start_ignored": "This game's actions start at {starts:values}, but stable-baselines3 numbers them from "
    "0. The agent {agent} plays as it learnt to, so it never takes some actions and may take others that the "
    "game does not have. Train it through a wrapper whose actions start at 0, or with `balance train`.",
    "bounds_unchecked": "It is not known whether {agent} was trained with this game's bounds of actions and "
    "observations: they could not be read.",
    "statistics_unknown": "It cannot be known from its zip whether {agent} was trained with VecNormalize. No "
    "statistics were found, so it plays without. If it was, its scores are too low: save that wrapper beside "
    "it, as {name}. If not, write `normalize: false` in {config} to end this message.",
    "statistics_assumed": "It cannot be known whether {file} holds the VecNormalize statistics of {agent}, "
    "which plays with them. If they are its own, rename the file to {name}. If not, its scores are wrong: "
    "move the file away.",
    "statistics_unused": "It cannot be known from its zip whether {agent} was trained with VecNormalize. It "
    "plays without {file}, which does not seem to be its own. If it is, rename the file to {name}.",
    "statistics_differ": "The agent {agent} plays with the VecNormalize statistics in {file}, but they do "
    "not give the last observation that it saw in training. If they are from another training, its scores "
    "are wrong.",
    "cannot_sample": "The agent {agent} has no action probabilities, so it plays deterministically.",
    "agent_skipped": "Passing over an agent. {error}",
    "rewards_unknown": "this agent was not trained here, so its rewards are not known",
    "users_reward_terms": "it learnt from reward terms of your own",
    "replay_failed": "the game failed when its episodes were played again, with {error}",
    # Of training
    "stopped_mastered": "{agent} mastered the game, so its training stopped after {seconds:,.0f} s.",
    "stopped_no_gain": "{agent} was gaining nothing more, so its training stopped after {seconds:,.0f} s.",
    "stopped_time": "{agent} trained for all its time, {seconds:,.0f} s.",
    "stopped_steps": "{agent} played all its steps, in {seconds:,.0f} s.",
    "pays_for_ending": "The recipe {recipe} pays the agent for ending its episode early. Most steps cost "
    "{step_cost:.3g} or more, which over {steps:,} steps comes to {staying_cost:.3g} as the agent weighs "
    "them, while failing at once{cause:aside} costs {failing_cost:.3g}. It may learn to die on purpose. "
    "Lower the cost of a step, or raise that of failing.",
    "recipe_unchecked": "It is not known whether the recipe {recipe} pays the agent for ending its episode "
    "early: every trial episode failed, the first with: {error}.",
}

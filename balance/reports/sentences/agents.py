"""Caveats about where an agent came from, and about its training."""

SENTENCES = {
    "other_rules": "The agent {agent} was trained on other rules ({differences:clauses}). Its scores may "
    "show that mismatch and not the game's difficulty. To train one on today's Normal: {command}",
    "other_version": "version {before}, where today's is {now}",
    "other_value": "{name} was {before:value}, Normal is {now:value}",
    "other_trace": "the games recorded when it was trained now play out differently",
    "rules_unchecked": "It is not known whether the rules have changed since {agent} was trained: no game "
    "could be recorded then, because the game crashed or did not repeat itself.",
    "trained_under_limits": "The agent {agent} learnt under the limits of {player}, and may lean on them. "
    "As another player it can do worse for that reason alone.",
    "trained_through_wrappers": "The agent {agent} was trained through {wrappers}. Unless the game spec "
    "lists the same wrappers, it sees another game than it learned.",
    "cannot_sample": "The agent {agent} has no odds to sample from, so it plays deterministically.",
    "agent_skipped": "Passing over an agent. {error}",
    "rewards_unknown": "this agent was not trained here, so its rewards are not known",
    "users_reward_terms": "it learnt from reward terms of your own",
    "replay_failed": "the game failed when its episodes were played again, with {error}",
    # Of training
    "pays_for_ending": "The recipe {recipe} pays the agent for ending its episode early. Most steps cost "
    "{step_cost:.3g} or more, which over {steps:,} steps comes to {staying_cost:.3g} as the agent weighs "
    "them, while failing at once{cause:aside} costs {failing_cost:.3g}. It may learn to die on purpose. "
    "Lower the cost of a step, or raise that of failing.",
    "recipe_unchecked": "It is not known whether the recipe {recipe} pays the agent for ending its episode "
    "early: every trial episode failed, the first with: {error}.",
}

"""Who answers a step's question: a chat model, the relay, or rules."""

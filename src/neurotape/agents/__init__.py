"""RL-LSTM, RL-MEM, RL-DNC and MERLIN, and the one learner that trains them."""

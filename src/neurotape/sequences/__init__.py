"""NTM, DNC and LSTM models, their tasks, and the supervised learner."""

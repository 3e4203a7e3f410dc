"""From predictions to scores, intervals, a recommendation and a verdict."""

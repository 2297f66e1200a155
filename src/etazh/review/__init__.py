"""Users' decisions on rows: the queue, the candidates and the sheet."""

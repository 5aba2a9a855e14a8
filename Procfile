dispatch: warmstart dispatch
work: warmstart work
clock: warmstart clock
serve: warmstart serve

-- Swaps in new insights, unless newer ones are there: older ones may quote a session that has been forgotten since.
--
-- KEYS  1 insights, 2 state
-- ARGV  1 the revision that they were computed from, 2 the insights
if not redis.call('HGET', KEYS[2], 'revision') then return 0 end -- the namespace was dropped, or never had anything
if tonumber(redis.call('HGET', KEYS[1], 'revision') or 0) > tonumber(ARGV[1]) then return 0 end
redis.call('HDEL', KEYS[1], 'body') -- a full server refuses a script only if its first write needs memory
return redis.call('HSET', KEYS[1], 'revision', ARGV[1], 'body', ARGV[2])

-- Makes a rebuilt index the live one, and has every entry that it may lack delivered again.
--
-- KEYS  1 events, 2 state, 3 stale namespaces, 4 the maintenance lease, 5 loose files; then the live keys, which end
--       with the list of cold records' files; then the staging keys
-- ARGV  1 namespace, 2 consumer group, 3 the id up to which the rebuilt index is complete, 4 the lease's token,
--       5 the format that it is in
--
-- Returns 0, changing nothing, if the lease was lost: someone else may have written to the staging keys.
if redis.call('GET', KEYS[4]) ~= ARGV[4] then return 0 end
redis.call('XGROUP', 'SETID', KEYS[1], ARGV[2], ARGV[3])

local count = (#KEYS - 5) / 2
for _, file in ipairs(redis.call('ZRANGE', KEYS[5 + count], 0, -1)) do redis.call('SADD', KEYS[5], file) end
for index = 6, 5 + count do
  redis.call('UNLINK', KEYS[index]) -- RENAME would free the old value in the foreground
  if redis.call('EXISTS', KEYS[index + count]) == 1 then redis.call('RENAME', KEYS[index + count], KEYS[index]) end
end
redis.call('HSET', KEYS[2], 'format', ARGV[5])
redis.call('HINCRBY', KEYS[2], 'generation', 1)
redis.call('HINCRBY', KEYS[2], 'revision', 1)
redis.call('SADD', KEYS[3], ARGV[1])
return 1

-- Moves a dead letter back to its stream, unless someone else has just retried, dropped or forgotten it.
--
-- KEYS  1 a key that never exists, 2 the stream, 3 dead, 4 dead payloads
-- ARGV  1 the letter's id; then the entry's fields and values
--
-- Returns the new entry's id, or ''.
redis.call('DEL', KEYS[1]) -- see essential.lua
if redis.call('HEXISTS', KEYS[3], ARGV[1]) == 0 then
  return ''
end
local id = redis.call('XADD', KEYS[2], '*', unpack(ARGV, 2))
redis.call('HDEL', KEYS[3], ARGV[1])
redis.call('HDEL', KEYS[4], ARGV[1])
return id

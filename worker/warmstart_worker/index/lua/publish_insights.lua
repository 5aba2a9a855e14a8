-- Keeps insights until the next view, unless that has been published while they were being computed.
--
-- KEYS  1 insights, 2 state, 3 a key that never exists
-- ARGV  1 the revision of the view that was being served when they were begun, 2 the insights
if redis.call('HGET', KEYS[2], 'view_revision') ~= ARGV[1] then return 0 end
redis.call('DEL', KEYS[3]) -- see essential.lua
return redis.call('HSET', KEYS[1], 'body', ARGV[2])

-- Takes, renews or gives up a lease.
--
-- KEYS  1 the lease
-- ARGV  1 the holder's token, 2 the milliseconds to hold it for, or 0 to give it up
--
-- Returns 0 if someone else holds it.
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then return 0 end
redis.call('DEL', KEYS[1]) -- also lets the SET through on a full server
if ARGV[2] ~= '0' then redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
return 1

-- Lists a segment that is safely in the archive, and takes its entries out of the stream.
--
-- KEYS  1 events, 2 segments, 3 loose segments, 4 state
-- ARGV  1 the segment's name, 2 the id that follows its last
--
-- Returns 0, changing nothing, if the writer was given up for dead: its file may have been deleted since.
if redis.call('ZSCORE', KEYS[2], ARGV[1]) then return 1 end -- the reply to a first call was lost
if redis.call('HGET', KEYS[4], 'archiving') ~= ARGV[1] then return 0 end
redis.call('HDEL', KEYS[4], 'archiving') -- first, which lets the ZADD through on a full server
redis.call('ZADD', KEYS[2], 0, ARGV[1])
redis.call('SREM', KEYS[3], ARGV[1])
redis.call('XTRIM', KEYS[1], 'MINID', ARGV[2])
-- Otherwise a block that ends in a deleted entry would stay in memory, with the bytes of all its entries.
if redis.call('XLEN', KEYS[1]) == 0 then redis.call('XTRIM', KEYS[1], 'MINID', '18446744073709551615') end
return 1

-- Moves the rows of one of the directory's buckets to a page in the cold log, unless it has changed since it was read.
--
-- KEYS  1 the directory, 2 the cold stream, 3 its erased entries, 4 a key that never exists
-- ARGV  1 the bucket, 2 what it held, 3 the rows that stay, 4 the page; 5 the id of the page that it replaces, if any
if redis.call('HGET', KEYS[1], ARGV[1]) ~= ARGV[2] then return 0 end
redis.call('DEL', KEYS[4]) -- see essential.lua
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3] .. '\npage ' .. redis.call('XADD', KEYS[2], '*', 'page', ARGV[4]))
if ARGV[5] then redis.call('SADD', KEYS[3], ARGV[5]) end
return 1

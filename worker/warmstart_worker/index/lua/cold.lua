-- What the scripts that read and move cold records share. It is put in front of them; see cold.py for the design.

-- A name's hash, and its three bits in the filter.
local function hashed(name)
  local hash = redis.sha1hex(name)
  local function bit_at(start) return tonumber(string.sub(hash, start, start + 6), 16) end
  return hash, { bit_at(20), bit_at(27), bit_at(34) }
end

-- Whether a bit of the filter is set, and the byte that it is in. The workers' user may not run GETBIT or SETBIT.
local function has_bit(filter, place)
  local byte = string.byte(redis.call('GETRANGE', filter, math.floor(place / 8), math.floor(place / 8))) or 0
  return math.floor(byte / 2 ^ (place % 8)) % 2 == 1, byte
end

local function set_bit(filter, place)
  local is_set, byte = has_bit(filter, place)
  if not is_set then redis.call('SETRANGE', filter, math.floor(place / 8), string.char(byte + 2 ^ (place % 8))) end
end

-- The hash of a name that the directory may have, or nothing if it surely has not.
local function hash_if_cold(filter, name)
  local hash, bits = hashed(name)
  for _, place in ipairs(bits) do
    if not has_bit(filter, place) then return nil end
  end
  return hash
end

local function bucket_of(hash) return string.sub(hash, 1, 3) end

-- The directory's field that changes whenever this session, or one of a few others, goes cold or comes back.
local function move_field(key) return 'moved:' .. string.sub(key, 1, 4) end

-- What a commit compares, to know that a session is as it was read. Then its record, if that is in Redis.
local function revision_of(key, sessions, filter, directory)
  local record = redis.call('HGET', sessions, key)
  if record then return redis.sha1hex(record), record end
  return hash_if_cold(filter, key) and 'cold:' .. (redis.call('HGET', directory, move_field(key)) or '') or ''
end

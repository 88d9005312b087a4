; The functions of <string.h> that need no locale, no state and no heap.

; A GPU's backend expands these three intrinsics itself, and never into a call.
define ptr @memcpy(ptr %to, ptr %from, i64 %size) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
  ret ptr %to
}

define ptr @memmove(ptr %to, ptr %from, i64 %size) {
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
  ret ptr %to
}

define ptr @memset(ptr %to, i32 %value, i64 %size) {
  %byte = trunc i32 %value to i8
  call void @llvm.memset.p0.i64(ptr %to, i8 %byte, i64 %size, i1 false)
  ret ptr %to
}

define ptr @mempcpy(ptr %to, ptr %from, i64 %size) {
  call ptr @memcpy(ptr %to, ptr %from, i64 %size)
  %end = getelementptr i8, ptr %to, i64 %size
  ret ptr %end
}

; Compares up to `limit` bytes as unsigned numbers.
define i32 @offlink.compare(ptr %left, ptr %right, i64 %limit, i1 %stops.at.nul) {
entry:
  br label %test
test:
  %index = phi i64 [ 0, %entry ], [ %next, %read ]
  %is.done = icmp eq i64 %index, %limit
  br i1 %is.done, label %equal, label %read
read:
  %left.at = getelementptr i8, ptr %left, i64 %index
  %right.at = getelementptr i8, ptr %right, i64 %index
  %left.byte = load i8, ptr %left.at
  %right.byte = load i8, ptr %right.at
  %differ = icmp ne i8 %left.byte, %right.byte
  %is.nul = icmp eq i8 %left.byte, 0
  %is.end = and i1 %is.nul, %stops.at.nul
  %stops = or i1 %differ, %is.end
  %next = add i64 %index, 1
  br i1 %stops, label %subtract, label %test
subtract:
  %left.value = zext i8 %left.byte to i32
  %right.value = zext i8 %right.byte to i32
  %difference = sub i32 %left.value, %right.value
  ret i32 %difference
equal:
  ret i32 0
}

define i32 @memcmp(ptr %left, ptr %right, i64 %size) {
  %result = call i32 @offlink.compare(ptr %left, ptr %right, i64 %size, i1 false)
  ret i32 %result
}

define i32 @bcmp(ptr %left, ptr %right, i64 %size) {
  %result = call i32 @memcmp(ptr %left, ptr %right, i64 %size)
  ret i32 %result
}

define i32 @strncmp(ptr %left, ptr %right, i64 %limit) {
  %result = call i32 @offlink.compare(ptr %left, ptr %right, i64 %limit, i1 true)
  ret i32 %result
}

define i32 @strcmp(ptr %left, ptr %right) {
  %result = call i32 @strncmp(ptr %left, ptr %right, i64 -1)
  ret i32 %result
}

; Returns the index of the first byte that is `value`, or `limit` if none before that is.
define i64 @offlink.find(ptr %bytes, i32 %value, i64 %limit) {
entry:
  %wanted = trunc i32 %value to i8
  br label %test
test:
  %index = phi i64 [ 0, %entry ], [ %next, %read ]
  %is.done = icmp eq i64 %index, %limit
  br i1 %is.done, label %done, label %read
read:
  %at = getelementptr i8, ptr %bytes, i64 %index
  %byte = load i8, ptr %at
  %is.found = icmp eq i8 %byte, %wanted
  %next = add i64 %index, 1
  br i1 %is.found, label %done, label %test
done:
  ret i64 %index
}

define ptr @memchr(ptr %bytes, i32 %value, i64 %size) {
  %index = call i64 @offlink.find(ptr %bytes, i32 %value, i64 %size)
  %at = getelementptr i8, ptr %bytes, i64 %index
  %is.missing = icmp eq i64 %index, %size
  %result = select i1 %is.missing, ptr null, ptr %at
  ret ptr %result
}

define ptr @memrchr(ptr %bytes, i32 %value, i64 %size) {
entry:
  %wanted = trunc i32 %value to i8
  br label %test
test:
  %left = phi i64 [ %size, %entry ], [ %index, %read ]
  %is.done = icmp eq i64 %left, 0
  br i1 %is.done, label %missing, label %read
read:
  %index = sub i64 %left, 1
  %at = getelementptr i8, ptr %bytes, i64 %index
  %byte = load i8, ptr %at
  %is.found = icmp eq i8 %byte, %wanted
  br i1 %is.found, label %found, label %test
found:
  ret ptr %at
missing:
  ret ptr null
}

define i64 @strnlen(ptr %text, i64 %limit) {
  %length = call i64 @offlink.find(ptr %text, i32 0, i64 %limit)
  ret i64 %length
}

define i64 @strlen(ptr %text) {
  %length = call i64 @strnlen(ptr %text, i64 -1)
  ret i64 %length
}

; The terminator counts as part of the text in these two.
define ptr @strchr(ptr %text, i32 %value) {
  %length = call i64 @strlen(ptr %text)
  %size = add i64 %length, 1
  %result = call ptr @memchr(ptr %text, i32 %value, i64 %size)
  ret ptr %result
}

define ptr @strrchr(ptr %text, i32 %value) {
  %length = call i64 @strlen(ptr %text)
  %size = add i64 %length, 1
  %result = call ptr @memrchr(ptr %text, i32 %value, i64 %size)
  ret ptr %result
}

define ptr @strstr(ptr %text, ptr %wanted) {
entry:
  %length = call i64 @strlen(ptr %wanted)
  br label %compare
compare:
  %at = phi ptr [ %text, %entry ], [ %next, %advance ]
  %order = call i32 @strncmp(ptr %at, ptr %wanted, i64 %length)
  %is.found = icmp eq i32 %order, 0
  br i1 %is.found, label %found, label %advance
advance:
  %byte = load i8, ptr %at
  %is.end = icmp eq i8 %byte, 0
  %next = getelementptr i8, ptr %at, i64 1
  br i1 %is.end, label %missing, label %compare
found:
  ret ptr %at
missing:
  ret ptr null
}

; Returns the length of the start of `text` whose bytes are all in `set`, or with `%inside` false all outside it.
define i64 @offlink.span(ptr %text, ptr %set, i1 %inside) {
entry:
  %set.size = call i64 @strlen(ptr %set)
  br label %read
read:
  %index = phi i64 [ 0, %entry ], [ %next, %read ]
  %at = getelementptr i8, ptr %text, i64 %index
  %byte = load i8, ptr %at
  %value = zext i8 %byte to i32
  %position = call i64 @offlink.find(ptr %set, i32 %value, i64 %set.size)
  %is.inside = icmp ne i64 %position, %set.size
  %is.other = icmp ne i1 %is.inside, %inside
  %is.end = icmp eq i8 %byte, 0
  %stops = or i1 %is.other, %is.end
  %next = add i64 %index, 1
  br i1 %stops, label %done, label %read
done:
  ret i64 %index
}

define i64 @strspn(ptr %text, ptr %set) {
  %length = call i64 @offlink.span(ptr %text, ptr %set, i1 true)
  ret i64 %length
}

define i64 @strcspn(ptr %text, ptr %set) {
  %length = call i64 @offlink.span(ptr %text, ptr %set, i1 false)
  ret i64 %length
}

define ptr @strpbrk(ptr %text, ptr %set) {
  %index = call i64 @strcspn(ptr %text, ptr %set)
  %at = getelementptr i8, ptr %text, i64 %index
  %byte = load i8, ptr %at
  %is.end = icmp eq i8 %byte, 0
  %result = select i1 %is.end, ptr null, ptr %at
  ret ptr %result
}

; Copies up to `limit` bytes of the text `from`, and returns the end of the copy, which has no terminator.
define ptr @offlink.copy_text(ptr %to, ptr %from, i64 %limit) {
  %length = call i64 @strnlen(ptr %from, i64 %limit)
  %end = call ptr @mempcpy(ptr %to, ptr %from, i64 %length)
  ret ptr %end
}

define ptr @stpcpy(ptr %to, ptr %from) {
  %end = call ptr @offlink.copy_text(ptr %to, ptr %from, i64 -1)
  store i8 0, ptr %end
  ret ptr %end
}

define ptr @strcpy(ptr %to, ptr %from) {
  call ptr @stpcpy(ptr %to, ptr %from)
  ret ptr %to
}

define ptr @strncpy(ptr %to, ptr %from, i64 %size) {
  %length = call i64 @strnlen(ptr %from, i64 %size)
  %end = call ptr @mempcpy(ptr %to, ptr %from, i64 %length)
  %padding = sub i64 %size, %length
  call ptr @memset(ptr %end, i32 0, i64 %padding)
  ret ptr %to
}

define ptr @strncat(ptr %to, ptr %from, i64 %limit) {
  %length = call i64 @strlen(ptr %to)
  %start = getelementptr i8, ptr %to, i64 %length
  %end = call ptr @offlink.copy_text(ptr %start, ptr %from, i64 %limit)
  store i8 0, ptr %end
  ret ptr %to
}

define ptr @strcat(ptr %to, ptr %from) {
  %result = call ptr @strncat(ptr %to, ptr %from, i64 -1)
  ret ptr %result
}

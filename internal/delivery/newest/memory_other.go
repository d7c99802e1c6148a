//go:build !unix

package newest

func allocate(count int) (buckets []bucket, free func()) { return make([]bucket, count), func() {} }

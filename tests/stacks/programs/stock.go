// stock map|scan RETRIES: looks up articles in a map or a slice, after some failed attempts with a pause.
package main

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

func findArticle(articles []int, wanted int) int {
	for i := 0; i < len(articles); i++ {
		if articles[i] == wanted {
			return i
		}
	}
	return -1
}

func countStock(scans bool) int {
	articles, places, total := make([]int, 8000), map[int]int{}, 0
	for i := range articles {
		articles[i], places[i] = i, i
	}
	for i := 0; i < 200000; i++ {
		if scans {
			total += findArticle(articles, i*7919%8000)
		} else {
			total += places[i*7919%8000]
		}
	}
	return total
}

func main() {
	retries, _ := strconv.Atoi(os.Args[2])
	for i := 0; i < retries; i++ {
		time.Sleep(100 * time.Millisecond)
	}
	fmt.Println(countStock(os.Args[1] == "scan"))
}

// Counts primes in a function of a module.
mod sieve {
    #[inline(never)]
    pub fn count_primes(limit: u64) -> usize {
        (2..limit).filter(|n| (2..*n).take_while(|d| d * d <= *n).all(|d| n % d != 0)).count()
    }
}

fn main() {
    println!("{}", sieve::count_primes(1_500_000 + std::env::args().count() as u64));
}

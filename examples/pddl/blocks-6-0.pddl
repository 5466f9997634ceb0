; Problem 6-0 of the AIPS 2000 planning competition: two towers become one.
(define (problem blocks-6-0)
  (:domain blocks)
  (:objects a b c d e f - block)
  (:init (handempty)
         (ontable c) (on a c) (on d a) (clear d)
         (ontable b) (on e b) (on f e) (clear f))
  (:goal (and (on f d) (on e f) (on a e) (on b a) (on c b))))
